#include "client/tracectl/output/probe_report.h"

#include <fmt/format.h>

#include "client/tracectl/output/escape.h"
#include "client/tracectl/output/table.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

using client::Kind;

// A line of source is shown once, under the first of the sites in a row that have it.
std::string DescribeSites(const std::vector<client::Site>& sites) {
  std::string text, shown;
  for (const client::Site& site : sites) {
    text += "  site " + DescribeSite(site) + "\n";
    if (!site.source_text.empty() && site.source_text != shown) {
      text += fmt::format("    {} | {}\n", site.line, PrintableSource(Trim(site.source_text)));
    }
    shown = site.source_text;
    for (const auto& [field, reason] : site.unavailable) {
      text += fmt::format("    {} is missing here: {}\n", Printable(field), Name(reason));
    }
  }
  return text;
}

JsonObject UncoveredJson(const client::UncoveredSite& site) {
  return JsonObject().Add("location", site.location).Add("reason", site.reason);
}

}  // namespace

std::string FileOrKernel(const std::string& file) { return file.empty() ? "the kernel" : file; }

std::string SourcePosition(const std::string& file, uint32_t line) {
  return file.empty() || line == 0 ? file : fmt::format("{}:{}", file, line);
}

std::string TypeName(const client::Type& type) {
  if (!type.source_name.empty()) return type.source_name;
  switch (type.kind) {
    case Kind::kInt:
      return fmt::format("s{}", 8 * type.size);
    case Kind::kUint:
      return fmt::format("{}{}", type.display == client::Display::kHex ? 'x' : 'u', 8 * type.size);
    case Kind::kArray:
      return TypeName(*type.element) + "[]";
    default:
      return std::string(Name(type.kind));
  }
}

std::string DescribeSite(const client::Site& site) {
  std::string text = site.location;
  if (!site.source_file.empty()) text += " at " + SourcePosition(site.source_file, site.line);
  if (site.inlined) text += " (inlined)";
  if (!site.role.empty()) text += " (" + site.role + ")";
  if (site.file_offset != 0) text += site.cheap ? " (cheap)" : " (single-stepped)";
  return Printable(text);
}

std::string DescribeProbe(const client::Probe& probe) {
  std::string text;
  for (const client::Field& field : probe.fields) {
    text += "  field " + Printable(field.name + ": " + TypeName(field.type)) + "\n";
  }
  text += DescribeSites(probe.sites);
  if (probe.lifetime == client::Lifetime::kPersistent) text += "  persistent\n";
  if (!probe.declared_in.empty()) text += "  declared in " + Printable(probe.declared_in) + "\n";
  if (probe.expire_time) text += "  expires at " + FormatSecond(*probe.expire_time) + "\n";
  for (const std::string& caveat : Caveats(probe)) text += "  " + PrintableLines(caveat) + "\n";
  return text;
}

std::vector<std::string> Caveats(const client::Probe& probe) {
  std::vector<std::string> caveats;
  if (!probe.state_reason.empty()) {
    caveats.push_back(fmt::format("{}: {}", Name(probe.state), probe.state_reason));
  }
  for (const auto& [location, reason] : probe.uncovered) {
    caveats.push_back(fmt::format("not covered: {}: {}", location, reason));
  }
  for (const std::string& note : probe.notes) caveats.push_back("note: " + note);
  return caveats;
}

JsonObject FieldJson(const client::Field& field) {
  return JsonObject()
      .AddIfSet("name", field.name)
      .Add("type", TypeName(field.type))
      .Add("kind", Name(field.type.kind))
      .AddIfSet("size", field.type.size)
      .AddIfSet("members", Map(field.type.members, FieldJson));
}

JsonObject SiteJson(const client::Site& site) {
  JsonObject unavailable;
  for (const auto& [field, reason] : site.unavailable) unavailable.Add(field, Name(reason));
  return JsonObject()
      .Add("location", site.location)
      .Add("address", fmt::format("{:#x}", site.address))
      .AddIfSet("file_offset", site.file_offset)
      .AddIfSet("source_file", site.source_file)
      .AddIfSet("line", site.line)
      .AddIfSet("source_text", site.source_text)
      .Add("inlined", site.inlined)
      .Add("cheap", site.cheap)
      .AddIfSet("role", site.role)
      .AddIfSet("unavailable", unavailable);
}

JsonObject ProbeRecord(const client::Probe& probe) {
  JsonObject record("probe");
  record.Add("name", probe.name)
      .Add("spec", probe.spec)
      .Add("kind", Name(probe.kind))
      .AddIfSet("file", probe.file)
      .AddIfSet("build_id", probe.build_id)
      .Add("state", Name(probe.state))
      .AddIfSet("state_reason", probe.state_reason)
      .Add("streams", probe.stream_count)
      .Add("hits_per_second", probe.load.hits_per_second)
      .Add("cpu_share", probe.load.cpu_share)
      .Add("lifetime", Name(probe.lifetime))
      .AddIfSet("expires", probe.expire_time)
      .AddIfSet("declared_in", probe.declared_in)
      .AddIfSet("creator", probe.creator)
      .AddIfSet("owner", probe.owner);
  if (probe.create_time != client::Time()) record.Add("created", probe.create_time);
  return record.Add("fields", Map(probe.fields, FieldJson))
      .Add("sites", Map(probe.sites, SiteJson))
      .Add("uncovered", Map(probe.uncovered, UncoveredJson))
      .Add("notes", probe.notes);
}

}  // namespace tracerd::tracectl

// Input: a probe as the symbol worker returns it, and a record of that probe.

#include <algorithm>

#include "daemon/resolver/withholding.h"
#include "lib/base/text.h"
#include "lib/tracefs/probe_decoder.h"
#include "tests/fuzz/delivery.h"

namespace tracerd::fuzz {
namespace {

// What the kernel makes of "PLACE NAME=SOURCE:TYPE...".
tracefs::Format FormatOf(std::string_view definition) {
  tracefs::Format format;
  uint32_t offset = 16;
  for (const std::string_view word : Split(definition.substr(definition.find(' ')), ' ')) {
    const std::string type(word.substr(word.rfind(':') + 1));
    const bool text = type == "string" || type == "symstr";
    uint32_t size = text ? sizeof(uint32_t) : std::stoi(type.substr(1)) / 8;
    if (type.ends_with(']')) size *= std::stoi(type.substr(type.find('[') + 1));
    format.fields.push_back({.name = std::string(word.substr(0, word.find('='))),
                             .offset = offset,
                             .size = size,
                             .is_signed = type[0] == 's'});
    offset += size;
  }
  return format;
}

void DecodeEachSite(const tracefs::EventLayout& layout, const internal::ResolvedProbe& probe,
                    const std::string& bytes) {
  const tracefs::Format format = FormatOf(layout.sites[0].text);
  const internal::ResolvedProbe* const probes[] = {&probe};
  auto decoder = tracefs::ProbeDecoder::Create(layout, probes, format);
  Require(decoder.ok(), "what was defined can be decoded: " + MessageOf(decoder.status()));
  const tracefs::FormatField& last = format.fields.back();
  std::vector<char> record(std::max<size_t>(bytes.size(), last.offset + last.size));
  std::ranges::copy(bytes, record.begin());
  for (uint32_t tag = 0; tag < layout.sites.size(); ++tag) {
    std::memcpy(&record[format.fields[0].offset], &tag, sizeof tag);
    const tracefs::ProbeHit* hit = decoder->Decode({record.data(), record.size()});
    Require(hit != nullptr, "the record fits");
    Deliver(probe.info().fields(), hit->cells);
  }
}

bool Define(const internal::ResolvedProbe& probe, const std::string& record) {
  const internal::ResolvedProbe* const probes[] = {&probe};
  const auto layouts = tracefs::LayOutEvents(probes, "/file");
  if (!layouts.ok()) return false;
  for (const tracefs::EventLayout& layout : *layouts) {
    for (const tracefs::SiteDefinition& site : layout.sites) {
      const auto plain = [](char c) { return c >= ' ' && c <= '~' && c != '#' && c != ';'; };
      Require(std::ranges::all_of(site.text, plain), "this is one command: " + site.text);
    }
    DecodeEachSite(layout, probe, record);
  }
  return !layouts->empty();
}

}  // namespace

std::vector<const google::protobuf::Message*> PartTypes() {
  return {&internal::ResolvedProbe::default_instance(), nullptr};
}

bool Run(const Parts& parts) {
  std::optional<internal::ResolvedProbe> probe = Parse<internal::ResolvedProbe>(parts[0]);
  if (!probe || !event::ValidateFields(probe->info().fields()).ok()) return false;
  const bool accepted = Define(*probe, parts[1]);
  if (resolver::WithholdUnverified(*probe).ok()) Define(*probe, parts[1]);
  return accepted;
}

}  // namespace tracerd::fuzz

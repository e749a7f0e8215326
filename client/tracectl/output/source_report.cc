#include "client/tracectl/output/source_report.h"

#include "client/tracectl/output/probe_report.h"

namespace tracerd::tracectl {
namespace {

JsonObject VariableJson(const client::Variable& variable) {
  JsonObject object;
  object.Add("name", variable.name)
      .Add("type", variable.type)
      .Add("parameter", variable.parameter)
      .Add("readable", IsReadable(variable));
  return IsReadable(variable) ? object : object.Add("missing", Name(variable.missing));
}

}  // namespace

std::optional<uint32_t> LineOffset(const client::Listing& listing, const client::SourceLine& line) {
  if (listing.function.empty() || line.line < listing.declaration_line) return std::nullopt;
  return line.line - listing.declaration_line;
}

JsonObject FunctionRecord(const client::FunctionList& list, const client::Function& function) {
  return JsonObject("function")
      .Add("name", function.name)
      .AddIfSet("file", list.file)
      .AddIfSet("source_file", function.source_file)
      .AddIfSet("line", function.line)
      .Add("inlined_only", function.inlined_only);
}

JsonObject LineRecord(const client::LineList& list, const client::Listing& listing,
                      const client::SourceLine& line) {
  JsonObject record("line");
  record.AddIfSet("file", list.file)
      .AddIfSet("function", listing.function)
      .Add("source_file", listing.source_file)
      .Add("line", line.line)
      .AddIfSet("offset", LineOffset(listing, line));
  if (listing.has_source) record.Add("text", line.text);
  return record.Add("probeable", line.probeable);
}

JsonObject VariablesRecord(const client::VariableList& list, const client::SiteVariables& site) {
  return JsonObject("variables")
      .AddIfSet("file", list.file)
      .Add("site", SiteJson(site.site))
      .Add("variables", Map(site.variables, VariableJson));
}

}  // namespace tracerd::tracectl

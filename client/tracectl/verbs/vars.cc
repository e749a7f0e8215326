// tracectl vars

#include "client/tracectl/options.h"
#include "client/tracectl/output/probe_report.h"
#include "client/tracectl/output/source_report.h"
#include "client/tracectl/output/table.h"
#include "client/tracectl/report.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
A PLACE is a SPEC without its arguments. Each copy of the code is shown by itself.

Examples:
  tracectl vars -x ./prog parse
  tracectl vars -x ./prog http.c:212
  tracectl vars -k vmlinux getname_flags:72
)help";

Row VariableRow(const client::Variable& variable) {
  return {variable.name, variable.type, variable.parameter ? "parameter" : "local",
          IsReadable(variable) ? "readable" : "missing: " + std::string(Name(variable.missing))};
}

std::string AsText(const client::VariableList& list) {
  std::string text;
  for (const auto& [site, variables] : list.sites) {
    text += DescribeSite(site) + "\n";
    text += variables.empty() ? "  no variables\n" : FormatTable(Map(variables, VariableRow), "  ");
  }
  return text;
}

std::string AsJson(const client::VariableList& list) {
  return Records(list.sites,
                 [&](const client::SiteVariables& each) { return VariablesRecord(list, each); });
}

}  // namespace

Verb VarsVerb() {
  const auto scope = std::make_shared<client::Scope>();
  return {.name = "vars",
          .summary = "List the variables at a place, and whether each can be read there",
          .words = {"PLACE", 1, 1, Completes::kPlaces},
          .options = ScopeOptions(*scope) + std::vector{NoInlinesOption(*scope)},
          .notes = kNotes,
          .run = [scope](const Invocation& invocation) {
            const auto call = [&](const client::Client& client) {
              return client.ListVariables(*scope, invocation.words[0]);
            };
            return Report(invocation, Needs::kAnyDaemon, call, AsText, AsJson);
          }};
}

}  // namespace tracerd::tracectl

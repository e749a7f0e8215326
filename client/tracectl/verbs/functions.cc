// tracectl functions

#include "client/tracectl/options.h"
#include "client/tracectl/output/probe_report.h"
#include "client/tracectl/output/source_report.h"
#include "client/tracectl/output/table.h"
#include "client/tracectl/report.h"
#include "client/tracectl/verbs/verbs.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
Each line is one name that a SPEC accepts. Without -x, -p or -m, they are the kernel's.

Examples:
  tracectl functions -x ./prog
  tracectl functions -v -x libc 'str*cpy'
  tracectl functions -k vmlinux 'vfs_*'
)help";

struct Settings {
  client::Scope scope;
  bool verbose = false;
};

std::string AsText(const client::FunctionList& list, bool verbose) {
  return FormatTable(Map(list.functions, [&](const client::Function& function) {
    if (!verbose) return Row{function.name};
    return Row{function.name, SourcePosition(function.source_file, function.line),
               function.inlined_only ? "inlined only" : ""};
  }));
}

std::string AsJson(const client::FunctionList& list) {
  return Records(list.functions,
                 [&](const client::Function& function) { return FunctionRecord(list, function); });
}

absl::StatusOr<int> Run(const Invocation& invocation, const Settings& settings) {
  const auto call = [&](const client::Client& client) {
    return client.ListFunctions(settings.scope,
                                invocation.words.empty() ? "" : invocation.words[0]);
  };
  const auto as_text = [&](const client::FunctionList& list) {
    if (!list.functions.empty()) return AsText(list, settings.verbose);
    return Nothing("no functions in " + FileOrKernel(list.file), invocation.words);
  };
  return Report(invocation, Needs::kAnyDaemon, call, as_text, AsJson);
}

}  // namespace

Verb FunctionsVerb() {
  const auto settings = std::make_shared<Settings>();
  const Option verbose = Flag("-v,--verbose", "Show where each is declared", settings->verbose);
  return {.name = "functions",
          .summary = "List the functions of a program, a library or the kernel",
          .words = {"[GLOB]", 0, 1, Completes::kPlaces},
          .options = ScopeOptions(settings->scope) + std::vector{verbose},
          .notes = kNotes,
          .run = [settings](const Invocation& invocation) { return Run(invocation, *settings); }};
}

}  // namespace tracerd::tracectl

#include "lib/symbols/resolve/answer.h"

#include "lib/base/text.h"
#include "lib/spec/probe.h"
#include "lib/symbols/resolve/calls.h"
#include "lib/symbols/resolve/global_place.h"
#include "lib/symbols/resolve/listings.h"
#include "lib/symbols/resolve/probes.h"
#include "lib/symbols/resolve/search.h"

namespace tracerd::symbols {
namespace {

using internal::Question;

SourceFinder SourcesOf(Catalog& catalog, Program& program, const v1::Scope& scope) {
  const Location& location = program.binary().location();
  std::vector<std::string> folders(scope.source_dirs().begin(), scope.source_dirs().end());
  // A tree that was moved after the build still has its sources beside its programs.
  if (!location.path.empty()) folders.push_back(DirectoryOf(location.path));
  if (program.kernel() &&
      RunningBuildId(catalog.host(), program.module()) == program.identity().build_id) {
    for (std::string& folder : KernelSourceFolders(catalog.release()))
      folders.push_back(std::move(folder));
  }
  return {catalog.host(), location.root, std::move(folders), program.identity().build_id};
}

}  // namespace

absl::StatusOr<Answered> AnswerQuestion(Catalog& catalog, const Question& question) {
  if (question.kind() == Question::KIND_GLOBAL) return AnswerGlobal(catalog, question);
  spec::Probe probe;
  spec::LineRange range;
  if (question.kind() == Question::KIND_LINES) {
    ASSIGN_OR_RETURN(range, spec::ParseLineRange(question.text()));
    probe.place = {.function = range.function, .source = range.source};
  } else if (question.kind() != Question::KIND_FUNCTIONS) {
    ASSIGN_OR_RETURN(probe, spec::ParseProbe(question.text()));
  }
  ASSIGN_OR_RETURN(Subject subject,
                   ChooseSubject(catalog, question, probe.place, HasCallArgument(probe)));
  Program& program = *subject.program;
  SourceFinder sources = SourcesOf(catalog, program, question.scope());

  internal::Answer answer;
  if (question.kind() == Question::KIND_FUNCTIONS) {
    ASSIGN_OR_RETURN(*answer.mutable_functions(), ListFunctions(program, question.text()));
  } else if (question.kind() == Question::KIND_LINES) {
    ASSIGN_OR_RETURN(*answer.mutable_lines(), ListLines(program, sources, range));
  } else if (question.kind() == Question::KIND_VARIABLES) {
    ASSIGN_OR_RETURN(
        *answer.mutable_variables(),
        ListVariables(catalog, program, sources, probe.place, question.scope().no_inlines()));
  } else {
    ASSIGN_OR_RETURN(auto probes, ResolveProbes(catalog, subject, sources, probe, question));
    for (internal::ResolvedProbe& each : probes) *answer.add_probes() = std::move(each);
  }
  if (!program.kernel()) {
    answer.mutable_file()->set_root(subject.name.root);
    answer.mutable_file()->set_path(subject.name.path);
  }
  return Answered{std::move(answer), std::move(subject.file)};
}

}  // namespace tracerd::symbols

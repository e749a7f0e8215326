#include "client/tracectl/candidates.h"

#include "client/tracectl/connect.h"
#include "client/tracectl/output/json.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

using client::Client;
using Names = std::vector<std::string>;

void Extend(Names& names, const Names& more, const std::string& prefix = "") {
  for (const std::string& name : more) names.push_back(prefix + name);
}

template <typename T, typename Name>
Names NamesOf(const absl::StatusOr<std::vector<T>>& items, Name name) {
  if (!items.ok()) return {};
  return Map(*items, [&](const T& item) { return std::string(std::invoke(name, item)); });
}

// The length of a leading "NAME=", or zero.
size_t LabelLength(std::string_view word) {
  const size_t equals = word.find('=');
  return equals != word.npos && IsIdentifier(word.substr(0, equals)) ? equals + 1 : 0;
}

Names Places(const Client& client, const std::string& typed, const client::Scope& scope) {
  const std::string label = typed.substr(0, LabelLength(typed));
  const std::string start = typed.substr(label.size());
  if (const size_t mark = typed.find('%'); mark != typed.npos) {
    return {typed.substr(0, mark) + "%return"};
  }
  // All of the kernel's functions are too many to choose from.
  const bool in_kernel = scope.file.empty() && scope.pids.empty() && scope.module.empty();
  if (IsGlob(start) || (start.empty() && in_kernel)) return {};
  // A glob is read as a place, in which only a plain name can end anywhere.
  const std::string plain = start.substr(0, start.find_first_of(":@(<+;"));
  const auto list = client.ListFunctions(scope, plain + "*");
  if (!list.ok()) return {};
  return Map(list->functions, [&](const client::Function& one) { return label + one.name; });
}

Names Arguments(const Client& client, const std::string& typed, const client::Scope& scope) {
  const std::string first = typed.substr(0, typed.find(' '));
  const std::string place = first.substr(LabelLength(first));
  const size_t last = typed.rfind(' ') + 1;
  const std::string before = typed.substr(0, last + LabelLength(typed.substr(last)));
  Names names;
  Extend(names, {"$params", "$vars"}, before);
  if (place.ends_with("%return")) Extend(names, {"$retval", "$duration"}, before);
  if (const auto list = client.ListVariables(scope, place); list.ok()) {
    for (const client::SiteVariables& site : list->sites) {
      for (const client::Variable& one : site.variables) names.push_back(before + one.name);
    }
  }
  return names;
}

Names Specs(const Client& client, const std::string& typed, const client::Scope& scope) {
  return typed.find(' ') == typed.npos ? Places(client, typed, scope)
                                       : Arguments(client, typed, scope);
}

Names Events(const Client& client, const std::string& typed, const LineSoFar& line) {
  if (!line.recorder.empty()) {
    const auto recorders = client.ListRecorders({line.recorder});
    return recorders.ok() && !recorders->empty() ? recorders->front().events : Names();
  }
  if (typed.find_first_of(" =") != typed.npos) return {};
  Names names = NamesOf(client.ListProbes(), &client::Probe::name);
  // Beside a program's functions, thousands of tracepoints would only be in the way.
  if (typed.empty() && (!line.scope.file.empty() || !line.scope.pids.empty())) return names;
  const std::string glob = typed + (typed.find(':') == typed.npos ? "*:*" : "*");
  Extend(names, NamesOf(client.ListEvents({glob}), &client::EventInfo::name));
  return names;
}

Names RecordedEvents(const LineSoFar& line) {
  Names names;
  for (const std::string& path : line.recordings) {
    if (const auto info = client::ReadRecordingInfo(path); info.ok()) Extend(names, info->events);
  }
  return names;
}

Names Ask(const Client& client, Completes kind, const std::string& typed, const LineSoFar& line) {
  switch (kind) {
    case Completes::kProbes:
      return NamesOf(client.ListProbes(), &client::Probe::name);
    case Completes::kRecorders:
      return NamesOf(client.ListRecorders(), [](const auto& one) { return one.spec.name; });
    case Completes::kMetrics:
      return NamesOf(client.ListMetrics(), [](const auto& one) { return one.spec.name; });
    case Completes::kSnapshots:
      return NamesOf(client.ListSnapshots(), &client::Snapshot::id);
    case Completes::kStreams:
      return NamesOf(client.ListStreams(), [](const auto& one) { return std::to_string(one.id); });
    case Completes::kEvents:
      return Events(client, typed, line);
    case Completes::kPlaces:
      return Places(client, typed, line.scope);
    case Completes::kSpecs:
      return Specs(client, typed, line.scope);
    default: {
      Names names = Specs(client, typed, line.scope);
      Extend(names, Events(client, typed, line));
      return names;
    }
  }
}

}  // namespace

Names Candidates(Completes kind, const std::string& typed, const LineSoFar& line) {
  if (kind == Completes::kNothing) return {};
  if (kind == Completes::kNameThenSpecsOrEvents && line.invocation.words.empty()) return {};
  if (kind == Completes::kRecordedEvents) return RecordedEvents(line);
  const bool lasting = kind == Completes::kProbes || kind == Completes::kRecorders ||
                       kind == Completes::kMetrics || kind == Completes::kSnapshots ||
                       kind == Completes::kStreams;
  const auto client = Connect(line.invocation, lasting ? Needs::kRunningDaemon : Needs::kAnyDaemon);
  return client.ok() ? Ask(*client, kind, typed, line) : Names();
}

}  // namespace tracerd::tracectl

#include "daemon/access/rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>

#include "lib/base/text.h"
#include "tracerd/v1/metric.pb.h"
#include "tracerd/v1/source.pb.h"
#include "tracerd/v1/status.pb.h"

namespace tracerd::access {
namespace {

using google::protobuf::Message;
using probes::Denied;

absl::Status Anyone(const Grant& /*grant*/) { return absl::OkStatus(); }

absl::Status Needs(const Grant& grant, Role role) {
  if (grant.role <= role) return absl::OkStatus();
  return Denied(
      fmt::format("that needs the role {}, and yours is {}", NameOf(role), NameOf(grant.role)));
}

absl::Status Operators(const Grant& grant) { return Needs(grant, Role::kOperator); }
absl::Status Admins(const Grant& grant) { return Needs(grant, Role::kAdmin); }

absl::Status Definers(const Grant& grant) {
  return grant.role == Role::kOwnProcesses ? absl::OkStatus() : Operators(grant);
}

absl::Status CheckFile(const Grant& grant, const v1::Scope& scope) {
  if (!scope.vmlinux().empty() || !scope.module().empty()) {
    return Denied("you may not probe the kernel");
  }
  const std::string path = std::filesystem::path(scope.file()).lexically_normal();
  const auto matches = [&](const std::string& glob) { return GlobMatch(glob, path); };
  if (grant.paths.empty() || std::ranges::any_of(grant.paths, matches)) return absl::OkStatus();
  return Denied(fmt::format("you may probe only {}\n  name such a file with -x",
                            Printable(Join(grant.paths, ", "))));
}

absl::Status CheckScope(const Grant& grant, const v1::Scope& scope) {
  RETURN_IF_ERROR(Definers(grant));
  if (grant.unrestricted()) return absl::OkStatus();
  if (scope.file().empty() && scope.pids().empty() && scope.program().empty()) {
    return Denied("you may not probe the kernel\n  name a program with -x");
  }
  return CheckFile(grant, scope);
}

absl::Status CheckTarget(const Grant& grant, const v1::Target& target) {
  const bool per_task = !target.pids().empty() || !target.tids().empty();
  const bool by_other_cgroups =
      !target.cgroups().empty() || !target.containers().empty() || !target.pods().empty();
  if (grant.role == Role::kOwnProcesses &&
      (!per_task || by_other_cgroups || !target.units().empty())) {
    return Denied("you may trace only your own processes\n  name them with -p or -- COMMAND");
  }
  // A glob may reach beyond the granted one that matches it as a text.
  const auto granted = [&](const std::string& unit) {
    return std::ranges::any_of(grant.units, [&](const std::string& glob) {
      return glob == unit ||
             (!IsGlob(unit) && (GlobMatch(glob, unit) || GlobMatch(glob, unit + ".service") ||
                                GlobMatch(glob + ".service", unit)));
    });
  };
  if (grant.units.empty() || (!per_task && !by_other_cgroups && !target.units().empty() &&
                              std::ranges::all_of(target.units(), granted))) {
    return absl::OkStatus();
  }
  return Denied(fmt::format("you may trace only the units {}\n  name them with --unit",
                            Printable(Join(grant.units, ", "))));
}

// Which words are specs, and which events it sees, shows only in the catalog.
absl::Status CheckSubscription(const Grant& grant, const v1::SubscribeRequest& request) {
  if (!request.recorder().empty()) return Needs(grant, Role::kViewer);
  RETURN_IF_ERROR(CheckTarget(grant, request.target()));
  const v1::Scope& scope = request.scope();
  if (grant.unrestricted() || (scope.file() + scope.vmlinux() + scope.module()).empty()) {
    return absl::OkStatus();
  }
  return CheckScope(grant, scope);
}

// The daemon's health tells of everyone's tracing.
absl::Status ReadersOfAllMetrics(const Grant& grant) {
  if (grant.unrestricted() || std::ranges::count(grant.metrics, "*") != 0) return absl::OkStatus();
  return Denied("the daemon's health needs a grant with metrics = [\"*\"]");
}

struct Rule {
  std::function<absl::Status(const Grant&, const Message&)> check;
  bool audited = false;
};

using Entry = std::pair<const google::protobuf::Descriptor*, Rule>;

template <typename Request, typename Check>
Entry For(Check check, bool audited = false) {
  const auto typed = [check](const Grant& grant, const Message& request) {
    if constexpr (std::is_invocable_v<Check, const Grant&>) {
      return check(grant);
    } else {
      return check(grant, static_cast<const Request&>(request));
    }
  };
  return {Request::descriptor(), {typed, audited}};
}

const Rule* RuleFor(const Message& request) {
  constexpr bool kAudited = true;
  const auto in_scope = [](const Grant& grant, const auto& one) {
    return CheckScope(grant, one.scope());
  };
  const auto addition = [](const Grant& grant, const v1::AddProbesRequest& one) {
    RETURN_IF_ERROR(CheckScope(grant, one.scope()));
    return one.persist() ? Operators(grant) : absl::OkStatus();
  };
  const auto unattended = [](const Grant& grant, const auto& one) {
    RETURN_IF_ERROR(Operators(grant));
    return CheckSubscription(grant, one.spec().subscription());
  };
  const auto viewers = [](const Grant& grant) { return Needs(grant, Role::kViewer); };
  static const std::map<const google::protobuf::Descriptor*, Rule> rules = {
      For<v1::GetStatusRequest>(Anyone),
      For<v1::ListProbesRequest>(Anyone),
      For<v1::ListEventsRequest>(Anyone),
      For<v1::ListStreamsRequest>(Anyone),
      For<v1::CancelStreamRequest>(Anyone, kAudited),
      For<v1::SubscribeRequest>(CheckSubscription, kAudited),
      For<v1::AddProbesRequest>(addition, kAudited),
      For<v1::RemoveProbesRequest>(Definers, kAudited),
      For<v1::ListFunctionsRequest>(in_scope),
      For<v1::ListLinesRequest>(in_scope),
      For<v1::ListVariablesRequest>(in_scope),
      For<v1::AddRecorderRequest>(unattended, kAudited),
      For<v1::RemoveRecordersRequest>(Operators, kAudited),
      For<v1::ListRecordersRequest>(viewers),
      For<v1::CreateSnapshotRequest>(Operators, kAudited),
      For<v1::ListSnapshotsRequest>(viewers),
      For<v1::FetchSnapshotRequest>(viewers, kAudited),
      For<v1::RemoveSnapshotsRequest>(Operators, kAudited),
      For<v1::AddMetricRequest>(unattended, kAudited),
      For<v1::RemoveMetricsRequest>(Operators, kAudited),
      For<v1::ListMetricsRequest>(viewers),
      For<v1::GetHealthRequest>(ReadersOfAllMetrics),
      For<v1::ReloadRequest>(Admins, kAudited),
  };
  const auto found = rules.find(request.GetDescriptor());
  return found != rules.end() ? &found->second : nullptr;
}

}  // namespace

absl::Status Allows(const Grant& grant, const Message& request) {
  const Rule* rule = RuleFor(request);
  return rule != nullptr ? rule->check(grant, request) : Admins(grant);
}

bool IsAudited(const Message& request) {
  const Rule* rule = RuleFor(request);
  return rule == nullptr || rule->audited;
}

probes::Caller CallerFor(const Grant& grant, probes::Caller who) {
  who.rights = {.admin = grant.role == Role::kAdmin,
                .kernel = grant.unrestricted(),
                .any_target = grant.units.empty(),
                .paths = grant.paths};
  if (grant.role == Role::kOwnProcesses) {
    const internal::Identity& id = who.identity;
    who.rights.confined = {id.uid(), id.gid(), {id.groups().begin(), id.groups().end()}};
  }
  who.may_define = Definers(grant).ok();
  // In a cgroup and a root of its own making, an operator could put any file under a granted path.
  who.may_roam = grant.paths.empty() || !grant.units.empty();
  who.sees_all = grant.unrestricted();
  who.visible_events = grant.probes;
  who.visible_recorders = grant.recorders;
  who.visible_metrics = grant.metrics;
  return who;
}

}  // namespace tracerd::access

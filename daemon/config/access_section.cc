// [access] and its [[access.grant]] tables.

#include <algorithm>

#include "daemon/config/sections.h"
#include "lib/base/text.h"

namespace tracerd::config {
namespace {

using access::Role;

access::Quota ReadQuota(Table& table, Role role) {
  access::Quota quota = access::DefaultQuota(role);
  quota.probes = table.Number("max_probes").value_or(quota.probes);
  quota.streams = table.Number("max_streams").value_or(quota.streams);
  quota.queue_bytes = table.Size("max_queue_size").value_or(quota.queue_bytes);
  if (const std::optional<double> share = table.Share("max_budget")) quota.budget = share;
  quota.request_bytes = table.Size("max_request_size").value_or(quota.request_bytes);
  quota.requests_per_second =
      table.Number("max_requests_per_second").value_or(quota.requests_per_second);
  return quota;
}

access::Grant ReadGrant(Table& table) {
  access::Grant grant;
  table.Require("role");
  const auto name = table.Choice("role", {"admin", "operator", "viewer", "none"});
  for (const Role role : {Role::kAdmin, Role::kOperator, Role::kViewer}) {
    if (name == access::NameOf(role)) grant.role = role;
  }
  grant.users = table.Texts("users");
  grant.groups = table.Texts("groups");
  grant.certificates = table.Texts("certificates");
  grant.probes = table.Texts("probes");
  grant.recorders = table.Texts("recorders");
  grant.metrics = table.Texts("metrics");
  grant.paths = table.Texts("paths");
  grant.units = table.Texts("units");
  grant.quota = ReadQuota(table, grant.role);

  // A key that is ignored would give more than its author meant to.
  const bool names_events =
      !grant.probes.empty() || !grant.recorders.empty() || !grant.metrics.empty();
  if (grant.users.empty() && grant.groups.empty() && grant.certificates.empty()) {
    table.Fail("", "this grant names no users, groups or certificates");
  }
  if (grant.role == Role::kNone && (!grant.users.empty() || !grant.certificates.empty() ||
                                    grant.groups != std::vector<std::string>{access::kGroup})) {
    table.Fail("role", "\"none\" is only for groups = [\"tracerd\"]; it takes no other grant away");
  }
  if (!grant.paths.empty() && grant.role != Role::kOperator)
    table.Fail("paths", "is only for an operator");
  if (!grant.units.empty() && grant.role != Role::kOperator)
    table.Fail("units", "is only for an operator");
  if (grant.role == Role::kViewer && !names_events) {
    table.Fail("", "a viewer needs `probes`, `recorders` or `metrics`, such as [\"*\"]");
  }
  if (names_events && grant.unrestricted()) {
    table.Fail(!grant.probes.empty()   ? "probes"
               : grant.metrics.empty() ? "recorders"
                                       : "metrics",
               "does not limit this role, which sees everything");
  }
  for (const std::string& path : grant.paths) {
    if (!path.starts_with('/')) table.Fail("paths", Quoted(path) + " is not an absolute path");
  }
  return grant;
}

}  // namespace

bool ReadAccess(Table& table, access::Policy& policy) {
  const std::optional<bool> own_processes = table.Flag("own_processes");
  table.Tables("grant", [&](Table& grant) { policy.grants.push_back(ReadGrant(grant)); });
  access::Quota quota = access::DefaultQuota(Role::kOwnProcesses);
  table.Tables("own_quota", [&](Table& own) {
    quota = ReadQuota(own, Role::kOwnProcesses);
    if (!own_processes) own.Fail("", "must be in the file that sets own_processes");
  });
  if (own_processes.value_or(false)) policy.own_processes = quota;
  return own_processes.has_value();
}

}  // namespace tracerd::config

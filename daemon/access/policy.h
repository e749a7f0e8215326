// Who has which role, as the configuration says.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tracerd/internal/state.pb.h"

namespace tracerd::access {

// Its members are operators, unless a grant names it.
inline constexpr char kGroup[] = "tracerd";

// In the order in which a caller's grants are tried.
enum class Role { kAdmin, kOperator, kViewer, kOwnProcesses, kNone };

std::string_view NameOf(Role role);

// For one identity, over all its connections.
struct Quota {
  uint64_t probes = UINT64_MAX;
  uint64_t streams = UINT64_MAX;
  uint64_t queue_bytes = UINT64_MAX;
  // For its streams together. Unset: each may have the daemon's default budget, or less.
  std::optional<double> budget;
  uint64_t request_bytes = UINT64_MAX;
  uint64_t requests_per_second = UINT64_MAX;

  bool operator==(const Quota&) const = default;
};

Quota DefaultQuota(Role role);

struct Grant {
  Role role = Role::kNone;
  std::vector<std::string> users;  // by name or number
  std::vector<std::string> groups;
  std::vector<std::string> certificates;  // these and the rest are globs
  std::vector<std::string> probes;
  std::vector<std::string> recorders;
  std::vector<std::string> metrics;
  std::vector<std::string> paths;
  std::vector<std::string> units;
  Quota quota;

  bool operator==(const Grant&) const = default;

  // Whether it holds for any file, target and event.
  bool unrestricted() const { return role <= Role::kOperator && paths.empty() && units.empty(); }
};

struct Policy {
  std::vector<Grant> grants;
  std::optional<Quota> own_processes;  // set if any local user may trace their own

  bool operator==(const Policy&) const = default;

  // Whether anyone but root and kGroup has a reason to reach the socket.
  bool IsForEveryone() const;

  // Looks names up, so it can take as long as the user database does.
  std::vector<Grant> GrantsOf(const internal::Identity& identity) const;
};

// The most that any of them allows, but for the budget, which goes with the grant that is used.
Quota QuotaOf(const std::vector<Grant>& grants);

}  // namespace tracerd::access

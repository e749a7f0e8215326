#include "daemon/access/policy.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "daemon/kernel/users.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::access {
namespace {

constexpr uint64_t kMiB = uint64_t{1} << 20;

bool Names(const Grant& grant, const internal::Identity& identity) {
  const auto is_certified = [&](const std::string& glob) {
    return std::ranges::any_of(identity.certificate_names(),
                               [&](const std::string& name) { return GlobMatch(glob, name); });
  };
  if (!identity.has_uid()) return std::ranges::any_of(grant.certificates, is_certified);
  const auto is_user = [&](const std::string& name) {
    const absl::StatusOr<uint32_t> uid = kernel::FindUser(name);
    return uid.ok() && *uid == identity.uid();
  };
  const auto is_in = [&](const std::string& name) {
    std::optional<uint32_t> gid = kernel::FindGroup(name);
    if (!gid) gid = ParseInteger<uint32_t>(name);
    return gid && (*gid == identity.gid() || std::ranges::count(identity.groups(), *gid) != 0);
  };
  return std::ranges::any_of(grant.users, is_user) || std::ranges::any_of(grant.groups, is_in);
}

}  // namespace

std::string_view NameOf(Role role) {
  constexpr std::array kNames = {"admin", "operator", "viewer", "own_processes", "none"};
  return kNames[static_cast<size_t>(role)];
}

Quota DefaultQuota(Role role) {
  switch (role) {
    case Role::kAdmin:
      return {.budget = INFINITY};
    case Role::kOperator:
      return {10'000, 256, 8192 * kMiB, INFINITY, kMiB, 200};
    case Role::kViewer:
      return {0, 64, 2048 * kMiB, std::nullopt, kMiB, 100};
    case Role::kOwnProcesses:
      return {2000, 16, 512 * kMiB, INFINITY, kMiB, 100};
    default:
      return {0, 0, 0, std::nullopt, 0, 0};
  }
}

bool Policy::IsForEveryone() const {
  return own_processes || std::ranges::any_of(grants, [](const Grant& grant) {
           return grant.role != Role::kNone &&
                  (!grant.users.empty() ||
                   std::ranges::count(grant.groups, kGroup) != std::ssize(grant.groups));
         });
}

std::vector<Grant> Policy::GrantsOf(const internal::Identity& identity) const {
  if (identity.has_uid() && (identity.uid() == 0 || identity.uid() == geteuid())) {
    return {{.role = Role::kAdmin, .quota = DefaultQuota(Role::kAdmin)}};
  }
  std::vector<Grant> own;
  bool names_group = false;
  for (const Grant& grant : grants) {
    names_group |= std::ranges::count(grant.groups, kGroup) != 0;
    if (grant.role != Role::kNone && Names(grant, identity)) own.push_back(grant);
  }
  const Grant usual{
      .role = Role::kOperator, .groups = {kGroup}, .quota = DefaultQuota(Role::kOperator)};
  if (!names_group && Names(usual, identity)) own.push_back(usual);
  if (own_processes && identity.has_uid()) {
    own.push_back({.role = Role::kOwnProcesses, .quota = *own_processes});
  }
  std::ranges::stable_sort(own, std::less(), [](const Grant& grant) {
    return std::pair(grant.role, !grant.unrestricted());
  });
  // One stream may take probes of several viewers' grants.
  Grant* viewer = nullptr;
  for (Grant& grant : own) {
    if (grant.role != Role::kViewer) continue;
    if (viewer == nullptr) {
      viewer = &grant;
    } else {
      std::ranges::copy(grant.probes, std::back_inserter(viewer->probes));
    }
  }
  return own;
}

Quota QuotaOf(const std::vector<Grant>& grants) {
  Quota most = DefaultQuota(Role::kNone);
  for (const Grant& grant : grants) {
    const Quota& quota = grant.quota;
    most = {std::max(most.probes, quota.probes),
            std::max(most.streams, quota.streams),
            std::max(most.queue_bytes, quota.queue_bytes),
            std::nullopt,
            std::max(most.request_bytes, quota.request_bytes),
            std::max(most.requests_per_second, quota.requests_per_second)};
  }
  return most;
}

}  // namespace tracerd::access

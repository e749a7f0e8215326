#include "daemon/probes/caller.h"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/event/tracepoint_name.h"
#include "lib/syscalls/table.h"

namespace tracerd::probes {

uint32_t Caller::viewpoint() const { return remote() || unattended() ? getpid() : pid; }

absl::Status Caller::CheckProbeQuota(size_t others) const {
  if (private_probes + others <= max_probes) return absl::OkStatus();
  return OverQuota("max_probes", std::to_string(max_probes));
}

bool Caller::SeesTracepoint(const std::string& name) const {
  // These two hold only what ptrace would show of the user's own processes.
  if (rights.confined && (name == syscalls::kEventName || name == syscalls::kSignalEventName))
    return true;
  const event::TracepointName parts = event::SplitTracepointName(name);
  if (parts.everywhere() && (rights.confined || !rights.any_target)) return false;
  return sees_all || std::ranges::any_of(visible_events, [&](const std::string& glob) {
           return glob.find(':') != std::string::npos && GlobMatch(glob, parts.base);
         });
}

bool Caller::SeesProbe(const std::string& name, const std::string& its_owner, bool by_name) const {
  const auto matches = [&](const std::string& glob) { return GlobMatch(glob, name); };
  return sees_all || (may_define && its_owner == owner()) ||
         (by_name && std::ranges::any_of(visible_events, matches));
}

bool Caller::SeesRecorder(const std::string& name, const std::string& its_owner) const {
  const auto matches = [&](const std::string& glob) { return GlobMatch(glob, name); };
  return sees_all || (may_define && !rights.confined && its_owner == owner()) ||
         std::ranges::any_of(visible_recorders, matches);
}

bool Caller::SeesMetric(const std::string& name, const std::string& its_owner) const {
  const auto matches = [&](const std::string& glob) { return GlobMatch(glob, name); };
  return sees_all || (may_define && !rights.confined && its_owner == owner()) ||
         std::ranges::any_of(visible_metrics, matches);
}

absl::Status Denied(std::string_view message) {
  return Error(absl::StatusCode::kPermissionDenied, "DENIED", message);
}

absl::Status NotOwner(const std::string& what, const std::string& owner) {
  return Error(absl::StatusCode::kPermissionDenied, "NOT_OWNER",
               fmt::format("{} belongs to {}\n  only its owner or an admin can change it", what,
                           owner.empty() ? "the configuration" : Printable(owner)));
}

absl::Status OverQuota(std::string_view key, const std::string& limit) {
  return Error(absl::StatusCode::kResourceExhausted, "QUOTA_EXCEEDED",
               fmt::format("that passes your quota: {} is {}\n  an admin can raise it under "
                           "[access] in the daemon's configuration",
                           key, limit));
}

}  // namespace tracerd::probes

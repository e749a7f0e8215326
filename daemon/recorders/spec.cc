#include "daemon/recorders/spec.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/kernel/procfs.h"
#include "daemon/state/times.h"
#include "lib/base/fd.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/spec/filter.h"

namespace tracerd::recorders {
namespace {

constexpr size_t kMaxNameBytes = 64;
constexpr uint64_t kLeastBytes = uint64_t{64} << 10;
constexpr uint64_t kDefaultKeepBytes = uint64_t{32} << 20;
constexpr uint64_t kMaxKeepBytes = uint64_t{4} << 30;
constexpr uint64_t kDefaultQuotaBytes = uint64_t{1} << 30;
constexpr uint64_t kDefaultAfterNs = 2 * kNsPerSecond;
constexpr uint64_t kDefaultCooldownNs = 60 * kNsPerSecond;

absl::Status Bad(std::string_view message) { return InvalidArgument("BAD_RECORDER", message); }

bool IsName(std::string_view name) {
  const auto alphanumeric = [](char c) { return c != '_' && IsIdentifier(std::string{'_', c}); };
  const auto allowed = [&](char c) { return alphanumeric(c) || c == '_' || c == '-' || c == '.'; };
  return !name.empty() && name.size() <= kMaxNameBytes && alphanumeric(name[0]) &&
         std::ranges::all_of(name, allowed);
}

absl::Status NormalizeSizes(v1::RecorderSpec& spec) {
  if (spec.keep_bytes() == 0) spec.set_keep_bytes(kDefaultKeepBytes);
  if (spec.quota_bytes() == 0) spec.set_quota_bytes(kDefaultQuotaBytes);
  if (spec.rotate_bytes() == 0) spec.set_rotate_bytes(spec.quota_bytes() / 8);
  if (spec.keep_bytes() < kLeastBytes || spec.keep_bytes() > kMaxKeepBytes) {
    return Bad(fmt::format("the size to keep must be from {} to {}", FormatSize(kLeastBytes),
                           FormatSize(kMaxKeepBytes)));
  }
  if (spec.quota_bytes() < kLeastBytes) {
    return Bad("the quota must be at least " + FormatSize(kLeastBytes));
  }
  if (spec.rotate_bytes() > spec.quota_bytes() / 2) {
    return Bad(fmt::format("a segment can take at most half of the quota, which is {}",
                           FormatSize(spec.quota_bytes())));
  }
  return absl::OkStatus();
}

std::string Identify(uint32_t tid) {
  static const std::string boot(Trim(ReadFile("/proc/sys/kernel/random/boot_id").value_or("")));
  const auto stat = kernel::ReadTaskStat(tid);
  return fmt::format("[{} {} {}]", boot, tid, stat && !stat->exited ? stat->start_ticks : 0);
}

}  // namespace

absl::Status Normalize(v1::RecorderSpec& spec) {
  if (!IsName(spec.name())) {
    return Bad(
        fmt::format("{} cannot name a recorder\n  use up to {} letters, digits, '_', '-' and "
                    "'.', and begin with a letter or a digit",
                    Quoted(spec.name()), kMaxNameBytes));
  }
  v1::SubscribeRequest& request = *spec.mutable_subscription();
  request.set_encoding(v1::ENCODING_COLUMNS);
  if (!request.recorder().empty() || request.has_since()) {
    return Bad("a recorder cannot record another recorder");
  }
  if (request.has_aggregation() || request.has_counting()) {
    return Bad(
        "a recorder keeps events, and not their figures\n  `tracectl add-metric` keeps those");
  }
  if (!request.has_sampling() && request.events().empty() && request.events_or_specs().empty()) {
    return InvalidArgument("NO_EVENT", "the recorder " + Quoted(spec.name()) + " names no event");
  }
  if (!Trim(request.filter()).empty())
    RETURN_IF_ERROR(spec::ParseFilter(request.filter()).status());
  ASSIGN_OR_RETURN(const uint64_t keep_ns, state::ReadNs(spec.keep(), "the time to keep"));
  if (spec.has_keep() && keep_ns == 0) return Bad("the time to keep must be above 0");
  if (spec.triggers().size() > static_cast<int>(kMaxTriggers)) {
    return LimitExceeded(fmt::format("a recorder can have up to {} triggers", kMaxTriggers));
  }
  for (v1::Trigger& trigger : *spec.mutable_triggers()) {
    if (!trigger.has_after()) *trigger.mutable_after() = state::ToDuration(kDefaultAfterNs);
    if (!trigger.has_cooldown())
      *trigger.mutable_cooldown() = state::ToDuration(kDefaultCooldownNs);
    RETURN_IF_ERROR(state::ReadNs(trigger.after(), "the time after a trigger").status());
    RETURN_IF_ERROR(state::ReadNs(trigger.cooldown(), "a cool-down").status());
    if (Trim(trigger.condition()).empty()) continue;
    RETURN_IF_ERROR(spec::ParseFilter(trigger.condition()).status());
  }
  return NormalizeSizes(spec);
}

std::string IdentifyProcesses(const v1::SubscribeRequest& request) {
  std::string identity;
  for (const auto* ids :
       {&request.target().pids(), &request.target().tids(), &request.scope().pids()}) {
    for (const uint32_t id : *ids) identity += Identify(id);
  }
  return identity;
}

bool KeepSurvivors(v1::SubscribeRequest& request, const std::string& identity) {
  v1::Target& target = *request.mutable_target();
  const bool per_task = !target.pids().empty() || !target.tids().empty();
  const auto gone = [&](uint32_t id) { return identity.find(Identify(id)) == std::string::npos; };
  for (auto* ids :
       {target.mutable_pids(), target.mutable_tids(), request.mutable_scope()->mutable_pids()}) {
    ids->erase(std::remove_if(ids->begin(), ids->end(), gone), ids->end());
  }
  return !per_task || !target.pids().empty() || !target.tids().empty();
}

}  // namespace tracerd::recorders

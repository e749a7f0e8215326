#include "daemon/pipeline/cgroup_names.h"

#include <utility>

#include "daemon/kernel/cgroups.h"
#include "daemon/kernel/containers.h"
#include "lib/base/clock.h"

namespace tracerd::pipeline {
namespace {

constexpr size_t kGenerationSize = 16'384;

}  // namespace

absl::StatusOr<CgroupNames> CgroupNames::Create(bool name_pods) {
  CgroupNames names;
  ASSIGN_OR_RETURN(names.mount_, kernel::PerfCgroupMount());
  names.has_units_ = kernel::IsUnifiedHierarchy(names.mount_);
  names.name_pods_ = name_pods;
  for (const auto& [folder, id] : kernel::ListCgroups(names.mount_)) names.OnCreated(id, folder);
  return names;
}

CgroupNames::Entry& CgroupNames::EntryOf(uint64_t id) {
  if (const auto found = recent_.find(id); found != recent_.end()) return found->second;
  auto older = older_.extract(id);
  if (recent_.size() >= kGenerationSize) older_ = std::exchange(recent_, {});
  return recent_[id] = older ? std::move(older.mapped()) : Entry();
}

void CgroupNames::OnCreated(uint64_t id, std::string_view path) {
  EntryOf(id) = {.path = std::string(path)};
}

Workload CgroupNames::Describe(const std::string& path) const {
  const kernel::Placement placement = kernel::PlacementOf(path);
  Workload workload{.container = placement.container_id.substr(0, kernel::kShortIdDigits),
                    .pod = ""};
  // systemd does not fill a version 1 hierarchy of perf_event.
  if (has_units_) workload.unit = placement.unit;
  if (name_pods_ && !placement.pod_uid.empty())
    workload.pod = kernel::ReadPodName(placement.pod_uid);
  return workload;
}

const std::shared_ptr<const Workload>& CgroupNames::Find(uint64_t id, uint32_t tid,
                                                         uint64_t time_ns) {
  Entry& entry = EntryOf(id);
  if (time_ns < entry.retry_ns) return entry.workload;
  if (!entry.path) entry.path = kernel::FindCgroupOfTask(mount_, tid, id);
  entry.workload = std::make_shared<Workload>(entry.path ? Describe(*entry.path) : Workload());
  entry.retry_ns = entry.workload->pod ? UINT64_MAX : time_ns + kNsPerSecond;
  return entry.workload;
}

}  // namespace tracerd::pipeline

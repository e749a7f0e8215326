#include "daemon/capture/event_set.h"

#include <algorithm>
#include <set>

#include "daemon/kernel/cpus.h"

namespace tracerd::capture {
namespace {

// Threads are born while we attach to their parents. Start over this often to get a set without
// overlap, and then look this often for threads that are not covered yet.
constexpr int kAttempts = 3;
constexpr int kRescans = 8;

}  // namespace

class EventSet::Opener {
 public:
  Opener(std::span<const EventRequest> requests, const Target& target, Rings& rings)
      : requests_(requests),
        target_(target),
        rings_(rings),
        cpus_(target.cpus.empty() ? kernel::PresentCpus() : target.cpus) {}

  absl::StatusOr<EventSet> Open(bool last_attempt) && {
    if (target_.per_task() || target_.viewer) {
      RETURN_IF_ERROR(AddTasks(last_attempt));
    } else if (!target_.by_cgroup()) {
      RETURN_IF_ERROR(Add({}, false));
    }
    for (const auto& [folder, inode] : target_.cgroups) {
      const auto cgroup = OpenFile(folder, O_RDONLY | O_DIRECTORY);
      const absl::Status status =
          cgroup.ok() ? Add({.cgroup_fd = cgroup->get()}, false) : cgroup.status();
      // One that has just gone may come back, and is then armed anew.
      if (access(folder.c_str(), F_OK) == 0 && !absl::IsNotFound(status)) RETURN_IF_ERROR(status);
    }
    return std::move(set_);
  }

 private:
  absl::Status AddTasks(bool last_attempt) {
    RETURN_IF_ERROR(AddPlaceholders());
    std::set<uint32_t> covered;
    for (int scan = 0; scan <= kRescans; ++scan) {
      std::vector<uint32_t> fresh;
      std::ranges::set_difference(ThreadsOfProcesses(target_), covered, std::back_inserter(fresh));
      if (fresh.empty()) break;
      set_.overlaps_ = scan > 0;
      if (set_.overlaps_ && !last_attempt) return absl::OkStatus();
      for (const uint32_t tid : fresh) RETURN_IF_ERROR(AddTask(tid, true));
      covered.insert(fresh.begin(), fresh.end());
    }
    for (const Task& thread : target_.threads) {
      if (covered.contains(thread.tid) || !IsAlive(thread, false)) continue;
      RETURN_IF_ERROR(AddTask(thread.tid, false));
    }
    return absl::OkStatus();
  }

  // The second check shows that the id has stood for the same task, with the same rights,
  // throughout.
  absl::Status AddTask(uint32_t tid, bool inherit) {
    const kernel::Subject subject{.tid = static_cast<int>(tid)};
    if (!target_.viewer) return Add(subject, inherit);
    const kernel::TaskHandle task(tid);
    if (!task.IsOpenTo(*target_.viewer)) return absl::OkStatus();
    const size_t before = set_.members_.size();
    RETURN_IF_ERROR(Add(subject, inherit));
    if (task.IsOpenTo(*target_.viewer)) return absl::OkStatus();
    while (set_.members_.size() > before) set_.members_.pop_back();
    return absl::OkStatus();
  }

  // A CPU-wide event keeps a uprobe in place even while it is disabled.
  absl::Status AddPlaceholders() {
    for (const EventRequest& request : requests_) {
      if (!request.place_everywhere || target_.processes.empty() || target_.viewer) continue;
      perf_event_attr attributes = perf::CounterAttributes(request.attributes.config);
      attributes.disabled = 1;
      const auto cpu = static_cast<int>(kernel::OnlineCpus().front());
      ASSIGN_OR_RETURN(kernel::PerfEvent event, kernel::PerfEvent::Open(attributes, {}, cpu));
      set_.placeholders_.push_back(std::move(event));
    }
    return absl::OkStatus();
  }

  absl::Status Add(kernel::Subject subject, bool inherit) {
    for (const uint32_t cpu : cpus_) {
      for (uint32_t request = 0; request < requests_.size(); ++request) {
        absl::Status status = AddOne(request, subject, cpu, inherit);
        if (absl::IsNotFound(status)) return absl::OkStatus();  // the thread has just gone
        if (!status.ok() && !absl::IsUnavailable(status)) return status;
      }
    }
    return absl::OkStatus();
  }

  absl::Status AddOne(uint32_t index, kernel::Subject subject, uint32_t cpu, bool inherit) {
    const EventRequest& request = requests_[index];
    const bool at_exec = inherit && target_.start_at_exec;
    perf_event_attr attributes = request.attributes;
    if (request.fit && !request.fit(subject.tid, cpu, attributes)) return absl::OkStatus();
    attributes.disabled = 1;  // until it has its ring and its filter
    attributes.inherit = inherit ? 1 : 0;
    attributes.inherit_thread = inherit && !target_.children ? 1 : 0;
    attributes.enable_on_exec = at_exec ? 1 : 0;

    ASSIGN_OR_RETURN(kernel::PerfEvent event,
                     kernel::PerfEvent::Open(attributes, subject, static_cast<int>(cpu)));
    Member member{std::move(event), 0, index, cpu};
    ASSIGN_OR_RETURN(member.id, Connect(member.event, request.filter, cpu, request.ring));
    if (std::optional<perf_event_attr> twin = request.twin) {
      twin->inherit = attributes.inherit;
      twin->inherit_thread = attributes.inherit_thread;
      ASSIGN_OR_RETURN(member.twin, kernel::PerfEvent::Open(*twin, subject, static_cast<int>(cpu),
                                                            member.event.fd()));
      ASSIGN_OR_RETURN(member.twin_id,
                       Connect(*member.twin, request.filter, cpu, RingKind::kTwins));
    }
    if (!at_exec) RETURN_IF_ERROR(member.event.Enable());
    set_.members_.push_back(std::move(member));
    return absl::OkStatus();
  }

  // Gives an event its ring and its filter, and returns its id.
  absl::StatusOr<uint64_t> Connect(const kernel::PerfEvent& event, const std::string& filter,
                                   uint32_t cpu, RingKind kind) {
    std::shared_ptr<Ring>& ring = set_.rings_[{cpu, kind}];
    if (ring == nullptr) {
      ASSIGN_OR_RETURN(ring, rings_.ForCpu(cpu, kind));
    }
    RETURN_IF_ERROR(event.WriteTo(ring->owner()));
    if (!filter.empty()) RETURN_IF_ERROR(event.SetFilter(filter));
    return event.Id();
  }

  std::span<const EventRequest> requests_;
  const Target& target_;
  Rings& rings_;
  std::vector<uint32_t> cpus_;
  EventSet set_;
};

absl::StatusOr<EventSet> EventSet::Open(std::span<const EventRequest> requests,
                                        const Target& target, Rings& rings) {
  // Each attempt is closed only after the next is open, because closing the last event is slow.
  EventSet set;
  for (int attempt = 1; attempt <= kAttempts; ++attempt) {
    ASSIGN_OR_RETURN(set, Opener(requests, target, rings).Open(attempt == kAttempts));
    if (!set.overlaps()) break;
  }
  return set;
}

}  // namespace tracerd::capture

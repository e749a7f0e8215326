#include "daemon/counters/counter_set.h"

#include <sys/ioctl.h>

#include <algorithm>
#include <set>

#include "daemon/kernel/cpus.h"
#include "daemon/kernel/procfs.h"
#include "lib/base/text.h"

namespace tracerd::counters {
namespace {

// A thread that is born while we attach to its parent may or may not have inherited the events, and
// a count cannot tell. So we start over, this often.
constexpr int kAttempts = 5;

constexpr int kAnyCpu = -1;

std::optional<Reading> ReadEvent(const kernel::PerfEvent& event) {
  Reading reading;
  if (read(event.fd(), &reading, sizeof reading) != sizeof reading) return std::nullopt;
  return reading;
}

}  // namespace

class CounterSet::Opener {
 public:
  Opener(std::span<const Wanted> wanted, const capture::Target& target, bool per_cpu)
      : wanted_(wanted), target_(target), per_cpu_(per_cpu) {
    const bool anywhere =
        by_task() && !per_cpu && target.cpus.empty() &&
        std::ranges::none_of(wanted, [](const Wanted& one) { return one.counter.DependsOnCpu(); });
    const std::vector<uint32_t> cpus = target.cpus.empty() ? kernel::PresentCpus() : target.cpus;
    cpus_ = anywhere ? std::vector{kAnyCpu} : std::vector<int>(cpus.begin(), cpus.end());
    for (const Wanted& one : wanted) {
      if (one.group != 0 && one.counter.InHardware()) hardware_groups_.insert(one.group);
    }
  }

  absl::StatusOr<std::unique_ptr<CounterSet>> Open() && {
    if (by_task()) {
      RETURN_IF_ERROR(AddTasks());
    } else if (!target_.by_cgroup()) {
      RETURN_IF_ERROR(Add({}, false));
    }
    for (const auto& [folder, inode] : target_.cgroups) {
      const auto cgroup = OpenFile(folder, O_RDONLY | O_DIRECTORY);
      const absl::Status status =
          cgroup.ok() ? Add({.cgroup_fd = cgroup->get()}, false) : cgroup.status();
      if (access(folder.c_str(), F_OK) == 0) RETURN_IF_ERROR(status);
    }
    return std::move(set_);
  }

 private:
  bool by_task() const { return target_.per_task() || target_.viewer || !target_.uids.empty(); }

  bool IsOfUsers(uint32_t tid) const {
    if (target_.uids.empty()) return true;
    const auto status = kernel::ReadTaskStatus(tid);
    return status && std::ranges::binary_search(target_.uids, status->real_uid);
  }

  std::vector<uint32_t> InheritingThreads() const {
    std::vector<uint32_t> tids = capture::ThreadsOfProcesses(target_);
    for (const uint32_t pid :
         target_.per_task() ? std::vector<uint32_t>() : kernel::ListProcesses()) {
      std::ranges::copy(kernel::ListThreads(pid), std::back_inserter(tids));
    }
    std::erase_if(tids, [this](uint32_t tid) { return !IsOfUsers(tid); });
    std::ranges::sort(tids);
    return tids;
  }

  absl::Status AddTasks() {
    const std::vector<uint32_t> tids = InheritingThreads();
    for (const uint32_t tid : tids) RETURN_IF_ERROR(AddTask(tid, true));
    set_->may_miss_ = !std::ranges::includes(tids, InheritingThreads());
    for (const capture::Task& thread : target_.threads) {
      if (std::ranges::binary_search(tids, thread.tid) || !capture::IsAlive(thread, false) ||
          !IsOfUsers(thread.tid)) {
        continue;
      }
      RETURN_IF_ERROR(AddTask(thread.tid, false));
    }
    return absl::OkStatus();
  }

  // The second check shows that the id has stood for a task of the viewer's throughout.
  absl::Status AddTask(uint32_t tid, bool inherit) {
    const kernel::TaskHandle task(tid);
    const auto allowed = [&] { return !target_.viewer || task.IsOpenTo(*target_.viewer); };
    if (!allowed()) return absl::OkStatus();
    const size_t before = set_->places_.size();
    const absl::Status status = Add({.tid = static_cast<int>(tid)}, inherit);
    if (!allowed()) set_->places_.resize(before);
    return absl::IsNotFound(status) ? absl::OkStatus() : status;  // the thread has just gone
  }

  absl::Status Add(kernel::Subject subject, bool inherit) {
    for (const int cpu : cpus_) {
      absl::StatusOr<Place> place = OpenPlace(subject, cpu, inherit);
      if (absl::IsUnavailable(place.status())) continue;  // the CPU is offline
      RETURN_IF_ERROR(place.status());
      set_->places_.push_back(*std::move(place));
    }
    return absl::OkStatus();
  }

  // The members of a group follow their leader.
  perf_event_attr Complete(perf_event_attr attributes, bool inherit, bool leads) const {
    attributes.read_format = kReadFormat;
    attributes.disabled = leads ? 1 : 0;
    attributes.inherit = inherit ? 1 : 0;
    attributes.inherit_thread = inherit && !target_.children ? 1 : 0;
    attributes.enable_on_exec = leads && inherit && target_.start_at_exec ? 1 : 0;
    return attributes;
  }

  absl::StatusOr<Place> OpenPlace(kernel::Subject subject, int cpu, bool inherit) const {
    Place place{.waits_for_exec = inherit && target_.start_at_exec};
    uint32_t group = 0;
    int leader_fd = -1;
    for (const Wanted& one : wanted_) {
      perf_event_attr attributes = one.counter.attributes;
      if (cpu != kAnyCpu && !one.counter.FitToCpu(cpu, attributes)) continue;
      const bool leads = std::exchange(group, one.group) != one.group || one.group == 0;
      auto event = kernel::PerfEvent::Open(Complete(attributes, inherit, leads), subject, cpu,
                                           leads ? -1 : leader_fd);
      if (!event.ok()) return Explain(event.status(), one, leads);
      if (leads) leader_fd = event->fd();
      place.members.push_back(
          {.event = *std::move(event),
           .row = {one.index, per_cpu_ ? std::optional<uint32_t>(cpu) : std::nullopt},
           .leads = leads,
           .shares_hardware = one.counter.InHardware() || hardware_groups_.contains(one.group)});
    }
    if (subject.tid != -1 && cpu != kAnyCpu &&
        std::ranges::any_of(place.members, &Member::shares_hardware)) {
      const perf_event_attr clock =
          MakeCounter("", v1::EVENT_KIND_SOFTWARE, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY)
              .attributes;
      ASSIGN_OR_RETURN(place.clock,
                       kernel::PerfEvent::Open(Complete(clock, inherit, true), subject, cpu));
    }
    return place;
  }

  static absl::Status Explain(const absl::Status& status, const Wanted& one, bool leads) {
    const std::string name = Quoted(one.counter.name);
    if (leads || ReasonOf(status) != "KERNEL_REFUSED") {
      return WithContext(status, "cannot count " + name);
    }
    return FailedPrecondition("BAD_GROUP", name +
                                               " does not fit its group: the PMU has too few "
                                               "counters, or is another one\n  split the group");
  }

  std::span<const Wanted> wanted_;
  const capture::Target& target_;
  const bool per_cpu_;
  std::vector<int> cpus_;
  std::set<uint32_t> hardware_groups_;
  std::unique_ptr<CounterSet> set_ = std::make_unique<CounterSet>();
};

absl::StatusOr<std::unique_ptr<CounterSet>> CounterSet::Open(std::span<const Wanted> wanted,
                                                             const capture::Target& target,
                                                             bool per_cpu) {
  // Each attempt is closed only after the next is open, because closing the last event is slow.
  std::unique_ptr<CounterSet> set;
  for (int attempt = 0; attempt < kAttempts && (set == nullptr || set->may_miss_); ++attempt) {
    ASSIGN_OR_RETURN(set, Opener(wanted, target, per_cpu).Open());
  }
  return set;
}

// A clock starts last, stops first and is read first, so that it never shows more time than an
// event that has had the hardware throughout.
void CounterSet::Start() {
  for (const Place& place : places_) {
    if (place.waits_for_exec) continue;
    for (const Member& member : place.members) {
      if (member.leads) member.event.Enable().IgnoreError();
    }
    if (place.clock) place.clock->Enable().IgnoreError();
  }
}

void CounterSet::Stop() {
  for (const Place& place : places_) {
    if (place.clock) ioctl(place.clock->fd(), PERF_EVENT_IOC_DISABLE, 0);
    for (const Member& member : place.members) {
      if (member.leads) ioctl(member.event.fd(), PERF_EVENT_IOC_DISABLE, 0);
    }
  }
}

void CounterSet::AddTo(Readings& readings) {
  for (Place& place : places_) {
    const std::optional<Reading> clock = place.clock ? ReadEvent(*place.clock) : std::nullopt;
    for (Member& member : place.members) {
      Reading now = ReadEvent(member.event).value_or(Reading());
      if (clock) now.enabled_ns = clock->running_ns;
      if (!member.shares_hardware || now.enabled_ns < now.running_ns) {
        now.enabled_ns = now.running_ns;
      }
      // A count can dip for a moment while an exiting child hands its share to its parent.
      Reading& last = member.last;
      last = {std::max(now.raw, last.raw), std::max(now.enabled_ns, last.enabled_ns),
              std::max(now.running_ns, last.running_ns)};
      readings[member.row] += last;
    }
  }
}

}  // namespace tracerd::counters

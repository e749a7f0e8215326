#include "daemon/kernel/perf_event.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

namespace tracerd::kernel {
namespace {

// The kernel's own ENOTSUPP, which leaks out when uprobes refuse an instruction.
constexpr int kInstructionRefused = 524;

absl::Status OpenError(int error) {
  switch (error) {
    case ENODEV:
      return Error(absl::StatusCode::kUnavailable, "CPU_OFFLINE", "the CPU is offline");
    case EMFILE: {
      rlimit limit{};
      getrlimit(RLIMIT_NOFILE, &limit);
      return LimitExceeded(fmt::format(
          "the daemon reached its limit of {} open files\n  a stream needs one for each "
          "event, thread and CPU: name fewer events, or target a cgroup",
          limit.rlim_cur));
    }
    case ENOSPC:
      return LimitExceeded(
          "the processor's 4 breakpoints are taken\n  other streams and debuggers use them too");
    case EACCES:
    case EPERM:
      return ErrnoError(error, "cannot open a perf event, which needs root or CAP_SYS_ADMIN");
    case ESRCH:
      return ErrnoError(error, "cannot open a perf event");
    case kInstructionRefused:
      return FailedPrecondition("KERNEL_REFUSED", "the kernel cannot probe that instruction");
    default:
      return FailedPrecondition("KERNEL_REFUSED",
                                MessageOf(ErrnoError(error, "the kernel refused a perf event")));
  }
}

}  // namespace

absl::StatusOr<PerfEvent> PerfEvent::Open(perf_event_attr attributes, Subject subject, int cpu,
                                          int leader_fd) {
  const bool cgroup = subject.cgroup_fd >= 0;
  const uint64_t flags = PERF_FLAG_FD_CLOEXEC | (cgroup ? PERF_FLAG_PID_CGROUP : 0);
  UniqueFd fd(
      static_cast<int>(syscall(SYS_perf_event_open, &attributes,
                               cgroup ? subject.cgroup_fd : subject.tid, cpu, leader_fd, flags)));
  if (!fd.valid() && cgroup && errno == ENOENT) {
    return FailedPrecondition("NO_CGROUPS",
                              "the cgroup has no perf_event controller\n  the kernel adds it once "
                              "any controller is enabled in the root's cgroup.subtree_control");
  }
  if (!fd.valid()) return OpenError(errno);
  return PerfEvent(std::move(fd));
}

absl::StatusOr<uint64_t> PerfEvent::Id() const {
  uint64_t id = 0;
  if (ioctl(fd(), PERF_EVENT_IOC_ID, &id) != 0) return ErrnoError(errno, "PERF_EVENT_IOC_ID");
  return id;
}

absl::Status PerfEvent::WriteTo(const PerfEvent& ring_owner) const {
  if (ioctl(fd(), PERF_EVENT_IOC_SET_OUTPUT, ring_owner.fd()) == 0) return absl::OkStatus();
  return ErrnoError(errno, "cannot direct a perf event to its ring");
}

absl::Status PerfEvent::SetFilter(const std::string& filter) const {
  if (ioctl(fd(), PERF_EVENT_IOC_SET_FILTER, filter.c_str()) == 0) return absl::OkStatus();
  return InvalidArgument("KERNEL_FILTER_REFUSED",
                         MessageOf(ErrnoError(errno, "the kernel refused a filter")));
}

absl::Status PerfEvent::Enable() const {
  if (ioctl(fd(), PERF_EVENT_IOC_ENABLE, 0) == 0) return absl::OkStatus();
  return ErrnoError(errno, "cannot enable a perf event");
}

perf::Counts PerfEvent::Read() const {
  perf::Counts counts;
  return read(fd(), &counts, sizeof counts) == sizeof counts ? counts : perf::Counts();
}

}  // namespace tracerd::kernel

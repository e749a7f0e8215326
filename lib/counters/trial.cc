#include "lib/counters/trial.h"

#include <fmt/format.h>
#include <sys/syscall.h>

#include <cerrno>

#include "lib/base/fd.h"
#include "lib/base/text.h"

namespace tracerd::counters {
namespace {

bool HasCorePmu() {
  const auto has = [](std::string_view name) {
    return access(fmt::format("{}/{}", kPmuFolder, name).c_str(), F_OK) == 0;
  };
  return has("cpu") || has("cpu_core") || has("cpu_atom");
}

}  // namespace

std::string Try(const Counter& counter) {
  if (!counter.not_supported.empty()) return counter.not_supported;
  perf_event_attr attributes = counter.attributes;
  attributes.disabled = 1;
  const int cpu = counter.cpus.empty() ? -1 : static_cast<int>(counter.cpus.front());
  const UniqueFd fd(
      static_cast<int>(syscall(SYS_perf_event_open, &attributes, counter.machine_wide ? -1 : 0, cpu,
                               -1, PERF_FLAG_FD_CLOEXEC)));
  return fd.valid() ? "" : WhyNotSupported(counter, errno);
}

std::string WhyNotSupported(const Counter& counter, int error) {
  if (error != ENOENT && error != ENODEV && error != EOPNOTSUPP && error != EINVAL &&
      error != ENXIO) {
    return "";
  }
  const perf_event_attr& attributes = counter.attributes;
  if (attributes.type == PERF_TYPE_BREAKPOINT) return "the kernel will not watch that address";
  if (!counter.InHardware()) return "this kernel does not have it";
  if (attributes.type < PERF_TYPE_MAX && !HasCorePmu()) {
    return "this machine has no hardware counters";
  }
  if (error == ENOENT) return "this processor does not have it";
  return attributes.sample_period != 0 ? "its PMU cannot sample it, or not with these modifiers"
                                       : "its PMU does not have it, or not with these modifiers";
}

absl::Status NotSupported(const Counter& counter) {
  return FailedPrecondition(
      "NOT_SUPPORTED", fmt::format("{} is not supported: {}\n  `tracectl events` shows what is",
                                   Quoted(counter.name), counter.not_supported));
}

}  // namespace tracerd::counters

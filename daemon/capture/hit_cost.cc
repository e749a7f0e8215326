#include "daemon/capture/hit_cost.h"

#include <fmt/format.h>
#include <link.h>
#include <spdlog/spdlog.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>

#include "daemon/kernel/perf_event.h"
#include "daemon/stacks/options.h"
#include "lib/base/clock.h"

// Functions to probe. The kernel emulates a `nop`, and single-steps a `lea`.
extern "C" void tracerd_emulated(), tracerd_stepped(), tracerd_wide(), tracerd_returning();
asm(R"(
  .pushsection .text
  tracerd_emulated:  nop; ret
  tracerd_wide:      nop; ret
  tracerd_returning: nop; ret
  tracerd_stepped:   lea 1(%rdi), %rax; ret
  .popsection
)");

namespace tracerd::capture {
namespace {

using kernel::ProbeKind;

constexpr int kRounds = 7;
constexpr int kCallsInRound = 32;
constexpr int kWideWords = 32;

// For an effort that cannot be measured. They are those of a virtual machine, and so on the high
// side.
constexpr Efforts kAssumedNs = {1000, 1000, 2000, 1500, 14000, 1000, 20, 4000};

void SystemCall() { syscall(SYS_getppid); }

// The median of a few rounds, of which some may have been interrupted.
double TimeNs(void (*call)()) {
  std::array<uint64_t, kRounds> rounds{};
  for (uint64_t& round : rounds) {
    const uint64_t start_ns = MonotonicNs();
    for (int i = 0; i < kCallsInRound; ++i) call();
    round = MonotonicNs() - start_ns;
  }
  std::ranges::sort(rounds);
  return static_cast<double>(rounds[kRounds / 2]) / kCallsInRound;
}

std::string PlaceOf(void (*function)()) {
  auto address = reinterpret_cast<uintptr_t>(function);
  const auto to_offset = [](dl_phdr_info* program, size_t /*size*/, void* data) {
    uintptr_t& at = *static_cast<uintptr_t*>(data);
    for (const Elf64_Phdr& part : std::span(program->dlpi_phdr, program->dlpi_phnum)) {
      const uintptr_t within = at - program->dlpi_addr - part.p_vaddr;
      if (part.p_type != PT_LOAD || within >= part.p_filesz) continue;
      at = part.p_offset + within;
      break;
    }
    return 1;  // the program comes first
  };
  dl_iterate_phdr(to_offset, &address);
  return fmt::format("/proc/self/exe:{:#x}", address);
}

// One event on this thread, with a ring that is overwritten and never read.
class Trial {
 public:
  explicit Trial(kernel::Kernel& kernel) : kernel_(kernel) {}
  Trial(const Trial&) = delete;
  ~Trial() {
    if (ring_ != MAP_FAILED) munmap(ring_, kRingBytes);
    kernel_.reaper.Release(std::move(event_));
    kernel_.reaper.Release(std::move(definition_));
  }

  absl::Status Arm(ProbeKind kind, const std::vector<std::string>& sites) {
    ASSIGN_OR_RETURN(definition_, kernel_.group->Define(kind, sites));
    return Arm(definition_->format().id);
  }

  absl::Status Arm(uint32_t event_id) { return Arm(perf::SamplerAttributes(event_id)); }

  absl::Status Arm(const perf_event_attr& attributes) {
    ASSIGN_OR_RETURN(auto event, kernel::PerfEvent::Open(attributes, {.tid = 0}, -1));
    event_ = std::make_shared<kernel::PerfEvent>(std::move(event));
    ring_ = mmap(nullptr, kRingBytes, PROT_READ, MAP_SHARED, event_->fd(), 0);
    return ring_ != MAP_FAILED ? absl::OkStatus() : ErrnoError(errno, "cannot map a ring");
  }

 private:
  static constexpr size_t kRingBytes = size_t{17} * 4096;

  kernel::Kernel& kernel_;
  std::shared_ptr<kernel::Definition> definition_;
  std::shared_ptr<kernel::PerfEvent> event_;
  void* ring_ = MAP_FAILED;
};

}  // namespace

Efforts MeasureEffortNs(kernel::Kernel& kernel, bool with_kprobes) {
  Efforts ns = kAssumedNs;
  const auto armed = [](const absl::Status& status) {
    if (!status.ok()) spdlog::warn("cannot measure the cost of a hit: {}", MessageOf(status));
    return status.ok();
  };
  // None is closed before all are done, since a close would hold up the next open.
  Trial entries(kernel), wide(kernel), returns(kernel);
  Trial tracepoint(kernel), stack(kernel), kprobe(kernel), kretprobe(kernel);

  if (armed(entries.Arm(ProbeKind::kEntry, {PlaceOf(tracerd_emulated) + " a=%di",
                                            PlaceOf(tracerd_stepped) + " a=%di"}))) {
    ns[kEmulatedUprobe] = TimeNs(tracerd_emulated);
    ns[kSteppedUprobe] = TimeNs(tracerd_stepped);
  }
  if (armed(wide.Arm(ProbeKind::kEntry,
                     {fmt::format("{} a=+0(%sp):x64[{}]", PlaceOf(tracerd_wide), kWideWords)}))) {
    ns[kUserWord] = std::max(0.0, TimeNs(tracerd_wide) - ns[kEmulatedUprobe]) / kWideWords;
  }
  // A seccomp filter, such as a service's sandbox, could otherwise kill the daemon.
  if (kernel.features.uretprobes_pass_seccomp.available &&
      armed(returns.Arm(ProbeKind::kUserReturn, {PlaceOf(tracerd_returning) + " a=%ax"}))) {
    ns[kUretprobe] = std::max(0.0, TimeNs(tracerd_returning) - ns[kEmulatedUprobe]);
  }

  // Each of these stays armed, and adds its cost to that of the same system call.
  double before_ns = TimeNs(SystemCall);
  const auto add = [&](Effort effort, const absl::Status& status) {
    if (!armed(status)) return;
    const double after_ns = TimeNs(SystemCall);
    if (after_ns > before_ns) ns[effort] = after_ns - before_ns;
    before_ns = after_ns;
  };
  const auto format = kernel.tracefs.ReadFormat("syscalls", "sys_enter_getppid");
  add(kTracepoint, format.ok() ? tracepoint.Arm(format->id) : format.status());
  if (format.ok()) {
    const stacks::Options whole{v1::STACK_MODE_WHOLE, stacks::kDefaultStackBytes, true};
    add(kStack, stack.Arm(stacks::TwinOf(perf::SamplerAttributes(format->id), whole)));
  }
  if (with_kprobes) {
    add(kKprobe, kprobe.Arm(ProbeKind::kEntry, {"__x64_sys_getppid a=%di"}));
    add(kKretprobe, kretprobe.Arm(ProbeKind::kKernelReturn, {"__x64_sys_getppid a=%ax"}));
  }
  spdlog::debug("the costs of a hit, in ns: {:.0f}", fmt::join(ns, " "));
  return ns;
}

}  // namespace tracerd::capture

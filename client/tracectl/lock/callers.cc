#include "client/tracectl/lock/callers.h"

#include <algorithm>
#include <span>
#include <utility>

#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

// clang-format off
constexpr std::string_view kKernelLockCode[] = {
    "perf_trace_*", "do_perf_trace_*", "*trace_contention_*", "__traceiter_*",
    "*queued_spin_lock*", "*queued_read_lock*", "*queued_write_lock*", "*raw_spin_lock*",
    "*raw_read_lock*", "*raw_write_lock*", "spin_lock*", "*mutex_lock*", "*rt_mutex_*",
    "*rwsem_down_*", "down", "down_*", "__down*", "___down*", "*percpu_down_*", "percpu_rwsem_wait",
    "*rwbase_*", "rtlock_*", "rt_spin_lock*", "rt_read_lock", "rt_write_lock"};

constexpr std::string_view kLockLibraries[] = {
    "*/libc.so*", "*/libc-*.so", "*/libpthread*", "*/ld-musl-*", "*/libstdc++.so*", "*/libc++.so*",
    "*/libabsl_synchronization*"};

// For code that is inlined or linked statically.
constexpr std::string_view kUserLockCode[] = {
    "syscall", "__futex_*", "futex_wait", "*lll_*lock*", "*pthread_*", "__gthread_*", "*_sem_wait*",
    "std::*", "core::*", "parking_lot*", "lock_api::*", "absl::*", "runtime.futex*",
    "runtime.lock*", "runtime.note*"};

// The first that matches the innermost frame that any does.
constexpr std::pair<std::string_view, std::string_view> kFutexKinds[] = {
    {"*pthread_cond_*", "condition"}, {"*condition_variable*", "condition"},
    {"*[Cc]ond[Vv]ar*", "condition"}, {"runtime.note*", "condition"}, {"*Parker*", "condition"},
    {"*pthread_*join*", "join"}, {"*thread::join*", "join"}, {"*barrier_wait*", "barrier"},
    {"*sem_*wait*", "semaphore"}, {"*rwlock*", "rwlock"}, {"*[Mm]utex*", "mutex"},
    {"*lll_lock*", "mutex"}, {"runtime.lock*", "mutex"}};
// clang-format on

bool MatchesAny(std::span<const std::string_view> globs, std::string_view text) {
  return std::ranges::any_of(globs, [&](std::string_view glob) { return GlobMatch(glob, text); });
}

std::string_view FutexKindOf(std::string_view function) {
  for (const auto& [glob, kind] : kFutexKinds) {
    if (GlobMatch(glob, function)) return kind;
  }
  return {};
}

}  // namespace

Waiter KernelWaiter(const client::Stack* stack) {
  if (stack == nullptr) return {};
  for (const client::Frame& frame : stack->frames) {
    if (frame.kernel && !MatchesAny(kKernelLockCode, frame.function)) return {&frame};
  }
  return {};
}

Waiter FutexWaiter(const client::Stack* stack) {
  Waiter waiter;
  for (const client::Frame& frame : stack ? stack->frames : std::span<const client::Frame>()) {
    if (frame.kernel) continue;
    if (!MatchesAny(kLockLibraries, frame.module) && !MatchesAny(kUserLockCode, frame.function)) {
      waiter.caller = &frame;
      break;
    }
    if (waiter.kind.empty()) waiter.kind = FutexKindOf(frame.function);
  }
  if (waiter.kind.empty()) waiter.kind = "futex";
  return waiter;
}

std::string_view KernelLockKind(uint64_t flags) {
  enum : uint8_t { kSpin = 1, kRead = 2, kWrite = 4, kRealTime = 8, kPerCpu = 16, kMutex = 32 };
  const bool reads = (flags & kRead) != 0;
  const bool shared = (flags & (kRead | kWrite)) != 0;
  if ((flags & kMutex) != 0) return "mutex";
  if ((flags & kPerCpu) != 0) return reads ? "percpu_rwsem:read" : "percpu_rwsem:write";
  if ((flags & kRealTime) != 0)
    return !shared ? "rt_mutex" : reads ? "rt_rwlock:read" : "rt_rwlock:write";
  if ((flags & kSpin) != 0) return !shared ? "spinlock" : reads ? "rwlock:read" : "rwlock:write";
  return !shared ? "semaphore" : reads ? "rwsem:read" : "rwsem:write";
}

bool Spins(std::string_view kind) { return kind == "spinlock" || kind.starts_with("rwlock:"); }

bool IsCondition(std::string_view kind) {
  return kind == "condition" || kind == "join" || kind == "barrier";
}

}  // namespace tracerd::tracectl

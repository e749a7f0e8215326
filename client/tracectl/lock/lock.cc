#include "client/tracectl/lock/lock.h"

#include <linux/futex.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "client/tracectl/lock/contention.h"
#include "client/tracectl/option_values.h"
#include "client/tracectl/ranking/tracepoint_analysis.h"
#include "lib/event/tracepoint_name.h"

namespace tracerd::tracectl {
namespace {

constexpr char kBegin[] = "lock:contention_begin";
constexpr char kEnd[] = "lock:contention_end";
constexpr char kEnter[] = "syscalls:sys_enter_futex";
constexpr char kExit[] = "syscalls:sys_exit_futex";

// Every CPU's idle thread has the id 0, and waits in interrupts. Real ids are below 2^22.
constexpr uint32_t kFirstIdleKey = 1U << 30;

// A thread waits for at most a futex, a sleeping lock, and a spinlock for each level of interrupt.
constexpr size_t kMaxNestedWaits = 8;

bool IsFutexWait(uint64_t operation) {
  const int command = static_cast<int>(operation) & FUTEX_CMD_MASK;
  return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI ||
         command == FUTEX_LOCK_PI2 || command == FUTEX_WAIT_REQUEUE_PI;
}

class LockAnalysis : public TracepointAnalysis {
 public:
  LockAnalysis(Output& output, bool json, const LockSettings& settings,
               Ranking<Contention::Entry> ranking, std::vector<uint32_t> cpus)
      : TracepointAnalysis(output, json),
        settings_(settings),
        cpus_(std::move(cpus)),
        contention_(settings, std::move(ranking)) {}

  // A deadlock makes no events, so only these show how long it has lasted.
  absl::Status Take(const client::Message& message) override {
    if (const auto* beat = std::get_if<client::Heartbeat>(&message))
      now_ = std::max(now_, beat->time);
    if (const auto* gap = std::get_if<client::Gap>(&message)) open_gaps_ += gap->to ? -1 : 1;
    return TracepointAnalysis::Take(message);
  }

 private:
  enum Role : uint8_t { kKernelBegins, kKernelEnds, kFutexEnters, kFutexExits };

  absl::Status CheckEvents() override {
    const bool has_user = Require(kEnter, "lock").ok();
    const bool kernel = settings_.only ? settings_.only == LockSpace::kKernel : !has_user;
    RETURN_IF_ERROR(Require(kernel ? kBegin : kEnter, "lock"));
    return Require(kernel ? kEnd : kExit, "lock");
  }

  std::optional<Reading> ReadingOf(std::string_view name) const override {
    const std::string_view base = event::SplitTracepointName(name).base;
    if (settings_.only != LockSpace::kUser && Require(kEnd, "lock").ok()) {
      if (base == kBegin) return Reading{kKernelBegins, {"lock_addr", "flags"}};
      if (base == kEnd) return Reading{kKernelEnds, {"lock_addr"}};
    }
    if (settings_.only == LockSpace::kKernel) return std::nullopt;
    if (base == kEnter) return Reading{kFutexEnters, {"uaddr", "op"}};
    if (base == kExit) return Reading{kFutexExits, {}};
    return std::nullopt;
  }

  void OnHit(const Hit& hit) override {
    now_ = hit.event.time();
    const uint32_t tid = hit.event.task().tid;
    const std::pair thread(hit.host, tid != 0 ? tid : kFirstIdleKey + hit.event.cpu());
    std::vector<LockWait>& waits = waiting_[thread];
    const bool user = hit.role == kFutexEnters || hit.role == kFutexExits;
    const auto open = std::ranges::find_if(waits, [&](const LockWait& wait) {
      return user ? wait.space == LockSpace::kUser
                  : wait.space == LockSpace::kKernel && wait.address == hit.Number(0);
    });
    const bool is_open = open != waits.end();
    if (hit.role == kKernelBegins) {
      // A mutex begins again each time it turns from spinning to sleeping.
      if (!is_open) Open(hit, LockSpace::kKernel, waits);
      return;
    }
    if (is_open && hit.role != kFutexEnters) contention_.Add(*open, Instant::Of(hit.event), false);
    if (is_open) waits.erase(open);
    if (hit.role == kFutexEnters && IsFutexWait(hit.Number(1))) Open(hit, LockSpace::kUser, waits);
    if (waits.empty()) waiting_.erase(thread);
  }

  void Open(const Hit& hit, LockSpace space, std::vector<LockWait>& waits) {
    if (!cpus_.empty() && std::ranges::count(cpus_, hit.event.cpu()) == 0) return;
    const bool user = space == LockSpace::kUser;
    const client::Stack* stack = Keep(hit.event);
    (stack != nullptr ? saw_stack_ : saw_no_stack_) = true;
    const auto [known, added] = waiters_.try_emplace(std::pair(stack, user));
    if (added) known->second = user ? FutexWaiter(stack) : KernelWaiter(stack);
    const client::Task& task = hit.event.task();
    if (waits.size() == kMaxNestedWaits) waits.erase(waits.begin());
    waits.push_back({.host = hit.host,
                     .space = space,
                     .pid = user ? task.pid : 0,
                     .address = hit.Number(0),
                     .kind = user ? known->second.kind : KernelLockKind(hit.Number(1)),
                     .caller = known->second.caller,
                     .stack = stack,
                     .began = Instant::Of(hit.event),
                     .tid = task.tid,
                     .comm = task.comm});
  }

  absl::Status OnLoss() override {
    waiting_.clear();
    return absl::OkStatus();
  }

  absl::Status Finish(const client::Summary& summary) override {
    if (open_gaps_ > 0) waiting_.clear();  // they may have ended unseen
    for (const auto& [thread, waits] : waiting_) {
      for (const LockWait& wait : waits) {
        if (Spins(wait.kind)) continue;  // it was cut off by the end of the trace, not stuck
        const auto so_far = std::max(now_ - wait.began.time, client::Time::duration());
        contention_.Add(wait, {wait.began.mono_ns + static_cast<uint64_t>(so_far.count()), now_},
                        true);
      }
    }
    RETURN_IF_ERROR(output().Write(contention_.Format(json(), hosts())));
    if (saw_no_stack_ && !saw_stack_ && settings_.by != std::vector{LockKey::kLock}) {
      RETURN_IF_ERROR(WarnOfNoStacks("lock"));
    }
    return WarnOfLimits(summary, contention_.full());
  }

  const LockSettings& settings_;
  const std::vector<uint32_t> cpus_;
  Contention contention_;
  std::map<std::pair<uint32_t, uint32_t>, std::vector<LockWait>> waiting_;  // by host and thread
  absl::flat_hash_map<std::pair<const client::Stack*, bool>, Waiter> waiters_;
  client::Time now_;
  int64_t open_gaps_ = 0;
  bool saw_stack_ = false;
  bool saw_no_stack_ = false;
};

}  // namespace

absl::StatusOr<LockKey> ParseLockKey(std::string_view text) {
  return ParseEnum<LockKey>(text, {"lock", "caller", "stack"});
}

absl::StatusOr<LockSpace> ParseLockSpace(std::string_view text) {
  return ParseEnum<LockSpace>(text, {"kernel", "user"});
}

absl::StatusOr<int> RunLock(const Invocation& invocation, LockSettings& settings) {
  ASSIGN_OR_RETURN(const auto ranking, Contention::RankingFor(settings));
  if (settings.by.empty()) settings.by = {LockKey::kLock, LockKey::kCaller};
  client::Subscription& wanted = settings.stream.subscription;
  const std::string no_stack(event::kNoStackSuffix);
  if (settings.only != LockSpace::kUser) wanted.events = {kBegin, kEnd + no_stack};
  if (settings.only != LockSpace::kKernel) {
    wanted.events.insert(wanted.events.end(), {kEnter, kExit + no_stack});
  }
  // Only its stack tells what a futex is.
  if (settings.only != LockSpace::kKernel || settings.by != std::vector{LockKey::kLock}) {
    wanted.stack = client::StackMode::kWhole;
  }
  // A wait may end on another CPU than it began on.
  const std::vector<uint32_t> cpus = std::exchange(wanted.target.cpus, {});
  ExplainMissingTracepoints(settings.stream,
                            "kernel locks need Linux 5.19, and user locks CONFIG_FTRACE_SYSCALLS; "
                            "--locks user or --locks kernel asks for only one kind");
  return RunStream(invocation, settings.stream, Needs::kAnyDaemon, [&](Output& output) {
    return std::make_unique<LockAnalysis>(output, invocation.json, settings, ranking, cpus);
  });
}

}  // namespace tracerd::tracectl

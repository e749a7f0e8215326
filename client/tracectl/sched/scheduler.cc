#include "client/tracectl/sched/scheduler.h"

#include <algorithm>
#include <bit>
#include <vector>

namespace tracerd::tracectl {
namespace {

using State = SchedThread::State;

// The kernel reports one bit for each of these states, and the next for a thread that was
// preempted.
char StateLetter(uint64_t bits) {
  constexpr std::string_view kLetters = "SDTtXZPI";
  const auto bit = static_cast<size_t>(std::countr_zero(bits));
  return bit < kLetters.size() ? kLetters[bit] : 'R';
}

bool IsDead(char state) { return state == 'X' || state == 'Z'; }

// An event has no ids once its thread has been reaped, or if that is outside the daemon's
// namespace.
void Identify(const client::Task& task, ThreadName& name) {
  if (static_cast<int32_t>(task.tid) <= 0 || static_cast<int32_t>(task.pid) <= 0) return;
  name.pid = task.pid;
  name.tid = task.tid;
}

}  // namespace

SchedThreadPtr Scheduler::Find(Named named) {
  if (named.id == 0) return nullptr;
  SchedThreadPtr& thread = threads_[named.id];
  if (thread == nullptr) {
    thread = std::make_shared<SchedThread>();
    thread->serial = ++serials_;
    thread->host = host_;
    thread->name.tid = named.id;
  }
  thread->name.comm = named.comm;
  return thread;
}

void Scheduler::Wake(const client::Event& event, Named named) {
  now_ = Instant::Of(event);
  const SchedThreadPtr thread = Find(named);
  // One that is woken before it has gone to sleep does not wait for it.
  if (!thread || (thread->state != State::kBlocked && thread->state != State::kUnknown)) return;
  thread->state = State::kWoken;
  thread->since = now_;
}

void Scheduler::Switch(const client::Event& event, Named prev, uint64_t prev_state, Named next) {
  now_ = Instant::Of(event);
  SchedStep step{.host = host_,
                 .at = now_,
                 .cpu = event.cpu(),
                 .prev = Find(prev),
                 .next = Find(next),
                 .prev_comm = std::string(prev.comm),
                 .next_comm = std::string(next.comm),
                 .prev_state = StateLetter(prev_state)};
  if (step.prev) SwitchOut(event, step);
  if (step.next) SwitchIn(step);
  view_.OnStep(step);
  if (!step.prev || !IsDead(step.prev_state)) return;
  End(*step.prev);
  threads_.erase(prev.id);
}

void Scheduler::SwitchOut(const client::Event& event, SchedStep& step) {
  SchedThread& thread = *step.prev;
  Identify(event.task(), thread.name);
  if (thread.state == State::kRunning) {
    step.run_ns = thread.since.NsUntil(now_);
    thread.figures.run_ns += *step.run_ns;
  } else if (thread.in_target && thread.figures.switches != 0 && thread.state != State::kUnknown) {
    ++unpaired_;
  }
  ++thread.figures.switches;
  thread.state = step.prev_state == 'R' ? State::kPreempted : State::kBlocked;
  thread.since = now_;
}

void Scheduler::SwitchIn(SchedStep& step) {
  SchedThread& thread = *step.next;
  step.woken = thread.state == State::kWoken;
  if (step.woken || thread.state == State::kPreempted) {
    step.delay_ns = thread.since.NsUntil(now_);
    (step.woken ? thread.figures.woken : thread.figures.preempted).Add(thread.since, now_);
  }
  if (thread.in_target && thread.state == State::kRunning) ++unpaired_;
  if (thread.absence) view_.OnAbsenceEnd(thread, now_);
  thread.absence.reset();
  thread.state = State::kRunning;
  thread.since = now_;
}

void Scheduler::Migrate(const client::Event& event, Named named, uint32_t from_cpu,
                        uint32_t to_cpu) {
  now_ = Instant::Of(event);
  const SchedThreadPtr thread = Find(named);
  if (!thread || from_cpu == to_cpu) return;
  ++thread->figures.migrations;
  view_.OnStep({.host = host_,
                .at = now_,
                .cpu = to_cpu,
                .from_cpu = from_cpu,
                .next = thread,
                .next_comm = std::string(named.comm)});
}

void Scheduler::TargetLeaves(const client::Event& event, Named named, uint64_t state,
                             const client::Stack* stack) {
  const char letter = StateLetter(state);
  // The machine's event of the same switch may have come first, and ended the thread.
  if (named.id == 0 || (IsDead(letter) && !threads_.contains(named.id))) return;
  SchedThread& thread = *Find(named);
  thread.in_target = true;
  thread.absence.reset();
  if (!IsDead(letter)) thread.absence = SchedThread::Absence{Instant::Of(event), letter, stack};
}

void Scheduler::TargetExits(const client::Event& event, Named named) {
  const SchedThreadPtr thread = Find(named);
  if (!thread) return;
  Identify(event.task(), thread->name);
  thread->in_target = true;
}

void Scheduler::Forget() {
  // Those outside the target go, so that threads whose exits were lost cannot pile up.
  absl::erase_if(threads_, [](const auto& one) { return !one.second->in_target; });
  for (const auto& [id, thread] : threads_) {
    thread->state = State::kUnknown;
    thread->absence.reset();
  }
}

void Scheduler::End(SchedThread& thread) {
  if (!thread.in_target) return;
  if (thread.state == State::kRunning) thread.figures.run_ns += thread.since.NsUntil(now_);
  if (thread.absence) view_.OnAbsenceEnd(thread, now_);
  view_.OnThreadEnd(thread);
}

void Scheduler::Finish() {
  std::vector<SchedThread*> left;
  for (const auto& [id, thread] : threads_) left.push_back(thread.get());
  std::ranges::sort(left, {}, &SchedThread::serial);
  for (SchedThread* thread : left) End(*thread);
  threads_.clear();
}

}  // namespace tracerd::tracectl

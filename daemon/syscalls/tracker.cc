#include "daemon/syscalls/tracker.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "daemon/syscalls/effects.h"
#include "lib/base/clock.h"

namespace tracerd::syscalls {
namespace {

using Role = Channel::Role;
using State = Thread::State;

constexpr uint64_t kAskAgainNs = 100 * kNsPerMs;

bool IsExec(const Call& call) {
  return call.signature != nullptr && (call.number == SYS_execve || call.number == SYS_execveat);
}

// A child returns from the call that made it, which is its parent's.
bool IsBirth(const Call& call) {
  return call.result == 0 && (call.number == SYS_clone || call.number == SYS_clone3 ||
                              call.number == SYS_fork || call.number == SYS_vfork);
}

// readlink() may put its answer where its path was, which a copy at the exit would then show.
bool OverwritesPath(const Call& call, uint64_t pointer, size_t size) {
  if (call.number != SYS_readlink && call.number != SYS_readlinkat) return false;
  const uint64_t answer = call.arguments[call.signature->copies[0] + 1];
  return call.result > 0 && answer <= pointer + size && pointer < answer + *call.result;
}

}  // namespace

void Tracker::OnLoss(uint64_t until_ns) {
  tasks_.Clear(until_ns);
  executing_.clear();
  audience_.OnLoss();
}

void Tracker::Arrive(const perf::Record& record, pipeline::Origin origin) {
  record_ = &record;
  origin_ = origin;
  if (tasks_.IsOverLimit()) [[unlikely]] {
    OnLoss(record.time_ns - 1);
  }
  if (inspector_.HasFindingBy(record.time_ns)) [[unlikely]] {
    for (const Finding& finding : inspector_.TakeFindings(record.time_ns)) Learn(finding);
  }
}

void Tracker::Learn(const Finding& finding) {
  if (finding.from_ns <= tasks_.trusted_after_ns()) return;
  Thread* thread =
      finding.primed ? &tasks_.Get(finding.pid, finding.tid) : tasks_.Find(finding.tid);
  if (thread == nullptr || thread->pid != finding.pid) return;
  if (finding.is_32_bit && thread->descriptors->changed_ns < finding.from_ns) {
    narrow_.erase(finding.pid);
    if (*finding.is_32_bit) narrow_.insert(finding.pid);
  }
  tasks_.Learn(finding, *thread);
  if (finding.blocked && thread->active_ns == 0) {
    Begin(*thread, finding.blocked->number);
    thread->call.arguments = finding.blocked->arguments;
    NoteDescriptors(*thread);
  }
}

void Tracker::OnRecord(const perf::Record& record, pipeline::Origin origin, Channel& channel) {
  Arrive(record, origin);
  // All tasks outside our pid namespace have the id 0.
  const bool trusted = record.time_ns > tasks_.trusted_after_ns() && record.tid != 0;
  if (record.type != PERF_RECORD_SAMPLE) return trusted ? OnTaskChange() : void();
  if (!channel.decoder.Decode(record.body)) return OnLoss(record.time_ns);
  const auto cell = [&](size_t i) { return channel.decoder.cells()[channel.cells[i]]; };
  if (!trusted) {
    if (channel.role != Role::kExit) return;
    return OnUntrustedExit(static_cast<int64_t>(cell(0).bits), static_cast<int64_t>(cell(1).bits));
  }
  if (channel.role == Role::kExec) return OnExec(cell(0).bytes);
  OnSample(tasks_.Get(record.pid, record.tid), channel);
}

void Tracker::OnSample(Thread& thread, Channel& channel) {
  const auto cell = [&](size_t i) { return channel.decoder.cells()[channel.cells[i]]; };
  const auto first = static_cast<int64_t>(cell(0).bits);
  if (thread.state == State::kAwaitsCopy) Finish(thread);  // it is not coming
  switch (channel.role) {
    case Role::kEntry:
      return OnEntry(thread, first, cell(1).bytes);
    case Role::kExit:
      return OnExit(thread, first, static_cast<int64_t>(cell(1).bits));
    case Role::kNewTask:
      if (thread.child_tid != 0) tasks_.Fork(thread, cell(0).bits, record_->time_ns);
      thread.child_tid = 0;
      return;
    case Role::kGetname:
      // After a failure, the other two are stale bytes.
      if (first != 0 && ErrnoOf(first) == 0) OnMemory(thread, {cell(1).bits, cell(2).bytes});
      return;
    default:
      // This record may come just before its call's entry.
      for (size_t i = 0; i < channel.cells.size(); ++i) {
        thread.call.copies[i].status = cell(i).status;
        thread.call.copies[i].bytes = cell(i).bytes;
      }
  }
}

void Tracker::Begin(Thread& thread, int64_t number) {
  Call& call = thread.call;
  if (thread.state == State::kInCall) call.copies[0].status = call.copies[1].status = std::nullopt;
  thread.state = State::kInCall;
  call.number = number;
  call.signature = narrow_.contains(thread.pid) ? nullptr : FindSignature(number);
  call.has_arguments = call.replaced_program = false;
  call.entry_ns = 0;
  call.result.reset();
  call.fds = {};
  call.directory = nullptr;
}

// Another thread may close or replace them while the call runs.
void Tracker::NoteDescriptors(Thread& thread) {
  Call& call = thread.call;
  call.has_arguments = true;
  if (call.signature == nullptr) return;
  if (call.signature->copies[0] != kNone) call.directory = thread.directory->description;
  for (size_t i = 0; i < call.fds.size() && call.signature->fds[i] != kNone; ++i) {
    if (!UsesDescriptor(call, i)) continue;
    const int fd = call.IntArgument(call.signature->fds[i]);
    if (fd == AT_FDCWD) {
      call.fds[i] = thread.directory->description;
    } else if (const auto slot = thread.descriptors->slots.find(fd);
               slot != thread.descriptors->slots.end()) {
      call.fds[i] = slot->second.description;
      if (call.fds[i] != nullptr) AskIfDue(thread, fd, slot->second);
    }
  }
}

void Tracker::OnEntry(Thread& thread, int64_t number, std::string_view arguments) {
  Call& call = thread.call;
  Begin(thread, number);
  thread.active_ns = call.entry_ns = record_->time_ns;
  std::memcpy(call.arguments.data(), arguments.data(),
              std::min(arguments.size(), sizeof call.arguments));
  NoteDescriptors(thread);
  if (call.signature == nullptr) return;
  ApplyEntry(thread);
  if (IsExec(call)) {
    audience_.OnExec(thread.pid);
    if (thread.tid != thread.pid) executing_[thread.pid] = thread.tid;
  } else if (number == SYS_exit || number == SYS_exit_group) {
    Finish(thread);
  }
}

void Tracker::OnExit(Thread& thread, int64_t number, int64_t result) {
  Call& call = thread.call;
  // After an exec, the number is that of execve for the new program's word size. After
  // rt_sigreturn() it is -1.
  if (thread.state == State::kInCall && call.replaced_program) {
    narrow_.erase(thread.pid);
    if (number != SYS_execve && number != SYS_execveat) narrow_.insert(thread.pid);
  } else if (thread.state != State::kInCall || (number != call.number && number != -1)) {
    Begin(thread, number);
    call.copies[0].status = call.copies[1].status = std::nullopt;
  }
  thread.active_ns = call.exit_ns = record_->time_ns;
  call.result = result;
  if (IsExec(call) && thread.tid != thread.pid) executing_.erase(thread.pid);
  if (!call.has_arguments && call.signature != nullptr && IsBirth(call)) {
    thread.state = State::kOutside;
  } else if (AwaitsCopy(call)) {
    thread.state = State::kAwaitsCopy;
  } else {
    Finish(thread);
  }
}

void Tracker::OnUntrustedExit(int64_t number, int64_t result) {
  static const auto no_descriptors = std::make_shared<Descriptors>();
  Thread thread{.pid = record_->pid, .tid = record_->tid, .descriptors = no_descriptors};
  Begin(thread, number);
  thread.call.result = result;
  if (IsShown(thread) && !IsBirth(thread.call)) owner_.Emit(*record_, origin_, row_.Fill(thread));
}

void Tracker::OnExec(std::string_view path) {
  if (const auto other = executing_.extract(record_->pid)) {
    tasks_.Rename(other.mapped(), record_->pid);
  }
  Thread& thread = tasks_.Get(record_->pid, record_->tid);
  Call& call = thread.call;
  if (thread.state != State::kInCall) Begin(thread, SYS_execve);
  call.replaced_program = true;
  audience_.OnExec(thread.pid);
  ApplyExec(tasks_, thread, record_->time_ns);
  if (!IsExec(call) || call.copies[0].status == event::kWhole) return;
  // The program's memory is gone. The kernel spells a directory's descriptor before the path.
  if (call.number == SYS_execveat && call.IntArgument(0) != AT_FDCWD) {
    const std::string prefix = fmt::format("/dev/fd/{}/", call.IntArgument(0));
    if (prefix.starts_with(path) && path.size() + 1 == prefix.size()) path = "";
    if (path.starts_with(prefix)) path.remove_prefix(prefix.size());
  }
  call.copies[0] = {event::kWhole, std::string(path)};
}

void Tracker::OnTaskChange() {
  if (record_->type != PERF_RECORD_FORK && record_->type != PERF_RECORD_EXIT) return;
  const std::optional<perf::TaskChange> change = perf::ParseTaskChange(*record_);
  if (!change) return;
  if (record_->type == PERF_RECORD_EXIT) {
    Thread* thread = tasks_.Find(change->tid);
    if (thread != nullptr && thread->state != State::kOutside && thread->active_ns != 0) {
      Finish(*thread);
    }
    return tasks_.Erase(change->tid);
  }
  if (change->pid != record_->pid) {
    if (audience_.observed().per_task() && !audience_.observed().children) return;
    audience_.OnProcessFork(record_->pid, change->pid);
    narrow_.erase(change->pid);
    if (narrow_.contains(record_->pid)) narrow_.insert(change->pid);
  }
  // The flags follow, in the record of task_newtask.
  Thread& parent = tasks_.Get(record_->pid, record_->tid);
  parent.child_pid = change->pid;
  parent.child_tid = change->tid;
}

// The kernel may run the copier before or after it writes the exit's record.
bool Tracker::AwaitsCopy(const Call& call) const {
  if (copier_ == nullptr || call.signature == nullptr || !call.has_arguments ||
      call.replaced_program) {
    return false;
  }
  for (size_t i = 0; i < call.copies.size(); ++i) {
    if (copier_->IsCopied(*call.signature, i) && !call.copies[i].status &&
        call.arguments[call.signature->copies[i]] != 0) {
      return true;
    }
  }
  return false;
}

void Tracker::OnCopierRecord(const perf::Record& record, pipeline::Origin origin) {
  if (record.type != PERF_RECORD_SAMPLE) return;
  Arrive(record, origin);
  Thread* thread = tasks_.Find(record.tid);
  const std::optional<CopiedMemory> memory = ParseCopiedMemory(record.body);
  if (thread == nullptr || !memory) return;
  OnMemory(*thread, *memory);
  if (thread->state == State::kAwaitsCopy && !AwaitsCopy(thread->call)) Finish(*thread);
}

void Tracker::OnMemory(Thread& thread, const CopiedMemory& memory) {
  Call& call = thread.call;
  if (thread.state == State::kOutside || call.signature == nullptr || !call.has_arguments) return;
  for (size_t i = 0; i < call.copies.size(); ++i) {
    const int8_t position = call.signature->copies[i];
    if (position == kNone || call.arguments[position] != memory.pointer || call.copies[i].status) {
      continue;
    }
    call.copies[i].status = memory.status;
    call.copies[i].bytes = memory.bytes;
  }
}

bool Tracker::IsShown(const Thread& thread) const {
  return audience_.IsShown(thread.pid, thread.tid) && owner_.Wants(*record_, origin_.cpu);
}

void Tracker::AskIfDue(const Thread& thread, int fd, Slot& slot) {
  if (record_->time_ns < slot.ask_ns || !IsShown(thread)) [[likely]] {
    return;
  }
  slot.ask_ns = record_->time_ns + kAskAgainNs;
  inspector_.Ask(thread.pid, thread.tid, fd);
}

// Only at the exit is it known that a number was an open descriptor at all.
void Tracker::AskAboutUnknown(Thread& thread) {
  const Call& call = thread.call;
  AskIfDue(thread, AT_FDCWD, *thread.directory);
  if (call.signature == nullptr || !call.has_arguments || call.number == SYS_close ||
      call.result == -EBADF) {
    return;
  }
  for (size_t i = 0; i < call.fds.size(); ++i) {
    if (call.fds[i] != nullptr || !UsesDescriptor(call, i)) continue;
    const int fd = call.IntArgument(call.signature->fds[i]);
    if (fd == AT_FDCWD) continue;
    const auto [slot, fresh] = thread.descriptors->slots.try_emplace(fd);
    if (fresh) tasks_.Charge(sizeof(Slot));
    AskIfDue(thread, fd, slot->second);
  }
}

void Tracker::Finish(Thread& thread) {
  Call& call = thread.call;
  thread.state = State::kOutside;
  const bool has_effects = call.signature != nullptr && call.result;
  Copy& path = call.copies[0];
  if (has_effects && path.present() && copier_ != nullptr &&
      copier_->IsCopied(*call.signature, 0) &&
      OverwritesPath(call, call.arguments[call.signature->copies[0]], path.bytes.size())) {
    path.status = v1::MISSING_REASON_UNREADABLE;
  }
  // The event shows a new descriptor as it is, and the others as they were.
  const bool effects_first = ReturnsDescriptor(call);
  if (effects_first) ApplyExit(tasks_, thread);
  if (IsShown(thread)) {
    owner_.Emit(*record_, origin_, row_.Fill(thread));
    if (call.result) AskAboutUnknown(thread);
  }
  if (has_effects && !effects_first) ApplyExit(tasks_, thread);
  call.copies[0].status = call.copies[1].status = std::nullopt;
}

}  // namespace tracerd::syscalls

#include "daemon/pipeline/uid_tracker.h"

#include <array>

#include "daemon/kernel/procfs.h"

namespace tracerd::pipeline {
namespace {

// Entries and exits alternate. After the call's number, each has the real uid or the result.
constexpr auto kTracepoints = std::to_array<std::string_view>(
    {"sys_enter_setuid", "sys_exit_setuid", "sys_enter_setreuid", "sys_exit_setreuid",
     "sys_enter_setresuid", "sys_exit_setresuid"});
constexpr size_t kSetuidExit = 1;
constexpr uint32_t kUnchanged = UINT32_MAX;

// Whether the number that the thread asked for is now its real uid as we see it.
bool TakesEffect(const Thread& thread, uint32_t asked, bool by_setuid) {
  // Without privilege, setuid() changes only the effective id. Root is on one side if it has any.
  if (by_setuid && asked != 0 && thread.uid != 0) return false;
  // In another user namespace the number means another user. The parent speaks for one that is
  // gone.
  std::optional<bool> ours = kernel::SharesNamespace(thread.tid, "user");
  if (!ours && thread.process->ppid) ours = kernel::SharesNamespace(*thread.process->ppid, "user");
  return ours.value_or(true);
}

}  // namespace

absl::StatusOr<UidTracker> UidTracker::Create(const kernel::Tracefs& tracefs) {
  UidTracker tracker;
  for (const std::string_view name : kTracepoints) {
    const auto format = tracefs.ReadFormat("syscalls", name);
    if (!format.ok() || format->fields.size() < 2) {
      return FailedPrecondition("UNSUPPORTED_KERNEL",
                                "following user ids needs a kernel with CONFIG_FTRACE_SYSCALLS");
    }
    tracker.event_ids_.push_back(format->id);
    tracker.decoders_.emplace_back(*format);
  }
  return tracker;
}

void UidTracker::OnRecord(size_t index, std::string_view raw, Thread& thread) {
  if (!decoders_[index].Decode(raw)) return;
  const auto value = static_cast<uint32_t>(decoders_[index].cells()[1].bits);
  if (index % 2 == 0) {
    asked_[thread.tid] = value;
    return;
  }
  const auto call = asked_.extract(thread.tid);
  if (value != 0 || (call && (call.mapped() == kUnchanged || call.mapped() == thread.uid))) return;

  thread.task_key = 0;
  if (call && TakesEffect(thread, call.mapped(), index == kSetuidExit)) {
    thread.uid = call.mapped();
  } else {
    const auto status = kernel::ReadTaskStatus(thread.tid);
    thread.uid = status ? std::optional(status->real_uid) : std::nullopt;
  }
}

}  // namespace tracerd::pipeline

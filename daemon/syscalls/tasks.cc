#include "daemon/syscalls/tasks.h"

#include <sched.h>

#include <algorithm>
#include <utility>

#include "lib/event/cell.h"

namespace tracerd::syscalls {
namespace {

void LearnSlot(const DescriptionPtr& found, Slot& slot) {
  slot.ask_ns = UINT64_MAX;
  Description* known = slot.description.get();
  if (known == nullptr || !known->is_socket() || !found->is_socket()) {
    slot.description = found;
    return;
  }
  // /proc lacks what a call may have shown, such as the peer of a Unix socket.
  known->protocol = found->protocol;
  if (!found->local.empty()) known->local = found->local;
  if (!found->peer.empty()) known->peer = found->peer;
  Reword(*known);
}

}  // namespace

size_t BytesOf(const DescriptionPtr& description) {
  return sizeof(Slot) + (description ? sizeof(Description) + 2 * description->shown.size() : 0);
}

bool Copy::present() const { return status == event::kWhole || status == event::kTruncated; }

Thread* Tasks::Find(uint32_t tid) {
  if (last_ != nullptr && last_->tid == tid) return last_;
  const auto found = threads_.find(tid);
  return last_ = found != threads_.end() ? &found->second : nullptr;
}

Thread& Tasks::Get(uint32_t pid, uint32_t tid) {
  if (Thread* known = Find(tid); known != nullptr && known->pid == pid) return *known;
  Shared& shared = found_running_[pid];
  Thread& thread = threads_[tid] = {.pid = pid,
                                    .tid = tid,
                                    .descriptors = shared.descriptors.lock(),
                                    .directory = shared.directory.lock()};
  if (thread.descriptors == nullptr) {
    thread.descriptors =
        std::make_shared<Descriptors>(Descriptors{.changed_ns = trusted_after_ns_});
  }
  if (thread.directory == nullptr) {
    thread.directory = std::make_shared<Slot>(Slot{.changed_ns = trusted_after_ns_});
  }
  shared = {thread.descriptors, thread.directory};
  Charge(sizeof thread);
  return thread;
}

void Tasks::Fork(const Thread& parent, uint64_t clone_flags, uint64_t time_ns) {
  Thread child{.pid = parent.child_pid,
               .tid = parent.child_tid,
               .descriptors = parent.descriptors,
               .directory = parent.directory,
               .active_ns = time_ns};
  if ((clone_flags & CLONE_FILES) == 0) {
    Unshare(child);
    child.descriptors->changed_ns = time_ns;
    // The answer to a question in flight will go to the parent.
    for (auto& [fd, slot] : child.descriptors->slots) {
      if (slot.description == nullptr) slot.ask_ns = 0;
    }
  }
  if ((clone_flags & CLONE_FS) == 0) {
    child.directory = std::make_shared<Slot>(*parent.directory);
    child.directory->changed_ns = time_ns;
    if (child.directory->description == nullptr) child.directory->ask_ns = 0;
  }
  if (child.pid == child.tid) found_running_.erase(child.pid);
  Charge(sizeof child);
  threads_[parent.child_tid] = std::move(child);
}

void Tasks::Unshare(Thread& thread) {
  if (thread.descriptors.use_count() == 1) return;
  thread.descriptors = std::make_shared<Descriptors>(*thread.descriptors);
  Charge(thread.descriptors->slots.capacity() * sizeof(Slot));
}

void Tasks::Erase(uint32_t tid) {
  const Thread* thread = Find(tid);
  if (thread == nullptr) return;
  const auto shared = found_running_.find(thread->pid);
  last_ = nullptr;
  threads_.erase(tid);
  if (shared != found_running_.end() && shared->second.descriptors.expired()) {
    found_running_.erase(shared);
  }
}

void Tasks::Rename(uint32_t tid, uint32_t pid) {
  last_ = nullptr;
  auto node = threads_.extract(tid);
  if (!node) return;
  node.mapped().tid = pid;
  threads_[pid] = std::move(node.mapped());
}

void Tasks::Clear(uint64_t until_ns) {
  last_ = nullptr;
  threads_.clear();
  found_running_.clear();
  charged_bytes_ = 0;
  trusted_after_ns_ = std::max(trusted_after_ns_, until_ns);
}

void Tasks::Learn(const Finding& finding, Thread& thread) {
  if (finding.directory != nullptr && thread.directory->changed_ns < finding.from_ns) {
    LearnSlot(finding.directory, *thread.directory);
  }
  if (thread.descriptors->changed_ns >= finding.from_ns) return;
  for (const Finding::Descriptor& found : finding.descriptors) {
    Slot& slot = thread.descriptors->slots[found.fd];
    if (slot.changed_ns >= finding.from_ns) continue;
    LearnSlot(found.description, slot);
    slot.survives_exec = found.survives_exec;
    Charge(BytesOf(found.description));
  }
}

// What is shared is counted in equal parts.
size_t Tasks::Count() {
  charged_bytes_ = 0;
  size_t bytes = 0;
  absl::flat_hash_map<const Descriptors*, bool> counted;
  for (const auto& [tid, thread] : threads_) {
    bytes += sizeof thread + BytesOf(thread.directory->description);
    for (const Copy& copy : thread.call.copies) bytes += copy.bytes.capacity();
    if (!counted.try_emplace(thread.descriptors.get()).second) continue;
    bytes += thread.descriptors->slots.capacity() * sizeof(Slot);
    for (const auto& [fd, slot] : thread.descriptors->slots) {
      if (slot.description) bytes += BytesOf(slot.description) / slot.description.use_count();
    }
  }
  return bytes;
}

}  // namespace tracerd::syscalls

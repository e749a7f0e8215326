// Each thread's descriptors, working directory and call in progress, as of the record that is being
// handled.

#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "daemon/syscalls/description.h"
#include "daemon/syscalls/inspector.h"
#include "lib/syscalls/table.h"

namespace tracerd::syscalls {

// Beyond this, all is forgotten and learned again as it is used.
inline constexpr size_t kMaxTaskBytes = size_t{256} << 20;

// A descriptor, or a working directory.
struct Slot {
  DescriptionPtr description;  // null if it is closed or not known
  bool survives_exec = false;  // for certain
  uint64_t changed_ns = 0;     // by a call
  uint64_t ask_ns = 0;         // a use from then on is a reason to ask /proc
};

struct Descriptors {
  absl::flat_hash_map<int, Slot> slots;
  uint64_t changed_ns = 0;  // of those that have no slot too
};

// What an argument pointed to.
struct Copy {
  std::optional<uint8_t> status;  // a cell's; unset until it has come
  std::string bytes;

  bool present() const;
};

struct Call {
  int64_t number = 0;
  const Signature* signature = nullptr;  // null if the number is not known
  bool has_arguments = false;
  std::array<uint64_t, kMaxArguments> arguments{};
  uint64_t entry_ns = 0;  // 0 if its entry was not seen
  uint64_t exit_ns = 0;
  std::optional<int64_t> result;
  bool replaced_program = false;
  // As they were at its entry. The first two are in step with the signature's.
  std::array<DescriptionPtr, 2> fds;
  std::array<Copy, 2> copies;
  DescriptionPtr directory;

  int IntArgument(size_t position) const { return static_cast<int>(arguments[position]); }
  bool failed() const { return result && ErrnoOf(*result) != 0; }
};

struct Thread {
  enum class State : uint8_t { kOutside, kInCall, kAwaitsCopy };

  uint32_t pid = 0;
  uint32_t tid = 0;
  std::shared_ptr<Descriptors> descriptors;
  std::shared_ptr<Slot> directory;
  State state = State::kOutside;
  Call call;
  uint64_t active_ns = 0;  // of its last entry or exit
  uint32_t child_pid = 0;  // of the task that it is making
  uint32_t child_tid = 0;
};

// Belongs to one thread. A reference to a Thread lasts until Erase(), Rename() or Clear().
class Tasks {
 public:
  // A thread that is not known shares what the other such threads of its process have.
  Thread& Get(uint32_t pid, uint32_t tid);
  Thread* Find(uint32_t tid);

  // Adds the parent's child.
  void Fork(const Thread& parent, uint64_t clone_flags, uint64_t time_ns);
  void Erase(uint32_t tid);
  // A thread that executes a program takes the id of its process.
  void Rename(uint32_t tid, uint32_t pid);

  // Nothing up to `until_ns` can be relied on.
  void Clear(uint64_t until_ns);
  uint64_t trusted_after_ns() const { return trusted_after_ns_; }

  // Takes what no call has changed since it was read.
  void Learn(const Finding& finding, Thread& thread);

  // Gives the thread its own copy of its descriptors.
  void Unshare(Thread& thread);

  // Notes memory that was taken, so that IsOverLimit() need only count now and then.
  void Charge(size_t bytes) { charged_bytes_ += bytes; }
  bool IsOverLimit() { return charged_bytes_ > kMaxTaskBytes / 4 && Count() > kMaxTaskBytes; }

 private:
  struct Shared {
    std::weak_ptr<Descriptors> descriptors;
    std::weak_ptr<Slot> directory;
  };

  size_t Count();

  absl::node_hash_map<uint32_t, Thread> threads_;
  absl::flat_hash_map<uint32_t, Shared> found_running_;  // by process
  Thread* last_ = nullptr;
  uint64_t trusted_after_ns_ = 0;
  size_t charged_bytes_ = 0;
};

size_t BytesOf(const DescriptionPtr& description);

}  // namespace tracerd::syscalls

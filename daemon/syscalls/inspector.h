// Asks /proc about what no traced call has shown: descriptors and working directories from before
// the trace or from before a loss, the ends of sockets, and calls that are in progress.
//
// /proc tells of now, and records of the past. So a finding says when it was read, and is used only
// once the records have reached that time, and only if they changed nothing meanwhile.

#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "daemon/kernel/credentials.h"
#include "daemon/syscalls/description.h"
#include "lib/syscalls/table.h"

namespace tracerd::syscalls {

// The descriptors that are read before a stream is ready. Others are read when they are used.
inline constexpr size_t kMaxPrimedDescriptors = 100'000;

struct Finding {
  struct Descriptor {
    int fd = 0;
    DescriptionPtr description;
    bool survives_exec = false;
  };
  struct BlockedCall {
    int64_t number = 0;
    std::array<uint64_t, kMaxArguments> arguments{};
  };

  uint32_t pid = 0;
  uint32_t tid = 0;
  uint64_t from_ns = 0;
  uint64_t to_ns = 0;
  bool primed = false;  // its thread may have made no call yet
  std::vector<Descriptor> descriptors;
  DescriptionPtr directory;
  std::optional<bool> is_32_bit;
  std::optional<BlockedCall> blocked;
};

// Thread-safe. It has a thread of its own from the first question on.
class Inspector {
 public:
  // With a `viewer`, it reads only what that user could.
  explicit Inspector(std::optional<kernel::Credentials> viewer) : viewer_(std::move(viewer)) {}
  Inspector(const Inspector&) = delete;
  Inspector& operator=(const Inspector&) = delete;
  ~Inspector();

  // Reads all about these processes, on the caller's thread.
  void Prime(std::span<const uint32_t> pids);

  // Never waits, and may get no answer. AT_FDCWD asks for the working directory and the word size.
  void Ask(uint32_t pid, uint32_t tid, int fd);

  bool HasFindingBy(uint64_t time_ns) const {
    return due_ns_.load(std::memory_order_relaxed) <= time_ns;
  }
  std::vector<Finding> TakeFindings(uint64_t until_ns);

 private:
  struct Question {
    uint32_t pid;
    uint32_t tid;
    int fd;
  };

  void Serve();
  void Answer(std::span<const Question> questions);
  void Post(Finding finding);

  const std::optional<kernel::Credentials> viewer_;
  std::atomic<uint64_t> due_ns_ = UINT64_MAX;

  std::mutex mutex_;  // for the rest
  std::condition_variable changed_;
  std::vector<Question> questions_;
  std::deque<Finding> findings_;  // by `to_ns`
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace tracerd::syscalls

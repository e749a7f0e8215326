// A batch that waits for the names of its stacks.
//
// It takes its place in each subscriber's queue at once, which keeps the order and the accounts as
// they are. It is the queue's reader who waits for it.

#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "lib/base/status.h"
#include "tracerd/v1/stream.pb.h"

namespace tracerd::stacks {

// After this, a batch goes on without its stacks.
inline constexpr std::chrono::seconds kLongestWait{30};

// Thread-safe.
class PendingBatch {
 public:
  using Message = std::shared_ptr<const v1::SubscribeResponse>;

  // `asked` are the events whose stacks will be named, and `dropped` those that have lost theirs.
  PendingBatch(Message bare, std::vector<uint16_t> asked, std::vector<uint16_t> dropped);

  // The batch without its stacks.
  const Message& bare() const { return bare_; }

  // `named` is sound, with a stack for each that was asked. Only the first call counts.
  void Finish(absl::StatusOr<v1::StackTable> named);

  // The whole batch, or null if it is not finished within `patience`.
  Message Wait(std::chrono::milliseconds patience);

  // These two have their values once it is finished.
  size_t stack_bytes() const;
  std::string problem() const;  // why it has no names, or ""

  bool finished() const;

 private:
  const Message bare_;
  const std::vector<uint16_t> asked_;
  const std::vector<uint16_t> dropped_;
  const std::chrono::steady_clock::time_point deadline_;

  mutable std::mutex mutex_;  // for the rest
  std::condition_variable changed_;
  Message whole_;
  size_t stack_bytes_ = 0;
  std::string problem_;
};

}  // namespace tracerd::stacks

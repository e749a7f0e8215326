#include "daemon/stacks/pending_batch.h"

#include <fmt/format.h>

#include <algorithm>

#include "lib/event/stack_table.h"

namespace tracerd::stacks {

using Clock = std::chrono::steady_clock;

PendingBatch::PendingBatch(Message bare, std::vector<uint16_t> asked, std::vector<uint16_t> dropped)
    : bare_(std::move(bare)),
      asked_(std::move(asked)),
      dropped_(std::move(dropped)),
      deadline_(Clock::now() + kLongestWait) {}

void PendingBatch::Finish(absl::StatusOr<v1::StackTable> named) {
  auto whole = std::make_shared<v1::SubscribeResponse>(*bare_);
  v1::StackTable& table = *whole->mutable_batch()->mutable_columns()->mutable_stacks();
  if (named.ok()) table.Swap(&*named);
  if (table.names().empty()) table.add_names();
  const auto nothing = static_cast<uint16_t>(table.stacks_size());
  if (!named.ok() || !dropped_.empty()) table.add_stacks()->set_cut(v1::STACK_CUT_DROPPED);
  std::vector<uint16_t> indexes(bare_->batch().count(), event::kNoStack);
  for (size_t i = 0; i < asked_.size(); ++i) {
    indexes[asked_[i]] = named.ok() ? event::StackIndexOf(table, i) : nothing;
  }
  for (const uint16_t event : dropped_) indexes[event] = nothing;
  table.set_stack_index(indexes.data(), indexes.size() * sizeof(uint16_t));
  const size_t bytes = table.ByteSizeLong();

  const std::scoped_lock lock(mutex_);
  if (whole_ != nullptr) return;
  whole_ = std::move(whole);
  stack_bytes_ = bytes;
  if (!named.ok()) problem_ = MessageOf(named.status());
  changed_.notify_all();
}

PendingBatch::Message PendingBatch::Wait(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  const auto until = std::min<Clock::time_point>(Clock::now() + patience, deadline_);
  if (!changed_.wait_until(lock, until, [this] { return whole_ != nullptr; }) &&
      until == deadline_) {
    lock.unlock();
    Finish(LimitExceeded(fmt::format("naming them took over {} s", kLongestWait.count())));
    lock.lock();
  }
  return whole_;
}

bool PendingBatch::finished() const {
  const std::scoped_lock lock(mutex_);
  return whole_ != nullptr;
}

size_t PendingBatch::stack_bytes() const {
  const std::scoped_lock lock(mutex_);
  return stack_bytes_;
}

std::string PendingBatch::problem() const {
  const std::scoped_lock lock(mutex_);
  return problem_;
}

}  // namespace tracerd::stacks

#include "daemon/recorders/history.h"

#include <algorithm>

#include "lib/event/timestamp.h"

namespace tracerd::recorders {
namespace {

// What a chunk takes besides its bytes.
constexpr uint64_t kChunkOverheadBytes = 192;

// The writer looks at the open chunk's age only now and then.
constexpr uint64_t kCloseAfterNs = recording::kMaxChunkAgeNs - 60 * kNsPerMs;

bool IsNeverRestated(const v1::SubscribeResponse& message) {
  return !message.has_schema() && (!message.has_gap() || message.gap().has_to());
}

uint64_t HitsIn(const v1::SubscribeResponse& message) {
  return message.batch().count() + message.lost().count();
}

// The messages of a chunk that come after those which were read while it was open.
std::vector<Message> RestOf(const Chunk& chunk, size_t unrepeated) {
  auto decoded = recording::DecodeChunk(chunk.bytes);
  std::vector<Message> rest;
  for (size_t i = 0; decoded.ok() && i < decoded->size(); ++i) {
    v1::SubscribeResponse& message = (*decoded)[i];
    if (unrepeated == 0) {
      rest.push_back(std::make_shared<v1::SubscribeResponse>(std::move(message)));
    } else if (IsNeverRestated(message)) {
      --unrepeated;
    }
  }
  return rest;
}

}  // namespace

std::shared_ptr<const Chunk> History::Add(const Message& message) {
  const std::scoped_lock lock(mutex_);
  if (open_.empty()) {
    opened_ns_ = MonotonicNs();
    opened_wall_ns_ = WallNs();
  }
  encoder_.Add(*message);
  open_.push_back(message);
  if (message->has_schema()) schemas_[message->schema().id()] = message;
  if (message->has_gap()) {
    gaps_.erase(recording::KeyOf(message->gap()));
    if (!message->gap().has_to()) gaps_[recording::KeyOf(message->gap())] = message;
  }
  grown_.notify_all();
  return encoder_.full() ? CloseLocked() : nullptr;
}

std::shared_ptr<const Chunk> History::CloseIfDue() {
  const std::scoped_lock lock(mutex_);
  Evict();
  return MonotonicNs() - opened_ns_ >= kCloseAfterNs ? CloseLocked() : nullptr;
}

std::shared_ptr<const Chunk> History::Close() {
  const std::scoped_lock lock(mutex_);
  return CloseLocked();
}

std::shared_ptr<const Chunk> History::CloseLocked() {
  if (open_.empty()) return nullptr;
  const auto chunk = std::make_shared<Chunk>(Chunk{.tally = encoder_.tally(),
                                                   .hits_before = hits_,
                                                   .messages = std::exchange(open_, {}).size(),
                                                   .opened_wall_ns = opened_wall_ns_,
                                                   .closed_ns = MonotonicNs()});
  chunk->bytes = encoder_.Close();
  chunk->bytes.shrink_to_fit();
  if (chunk->tally.events != 0) {
    chunk->opened_wall_ns = std::min(chunk->opened_wall_ns, chunk->tally.first_wall_ns);
  }
  hits_ += chunk->tally.events + chunk->tally.lost;
  bytes_ += chunk->bytes.size() + kChunkOverheadBytes;
  closed_.push_back(chunk);
  Evict();
  return chunk;
}

void History::Evict() {
  const uint64_t now_ns = MonotonicNs();
  while (!closed_.empty()) {
    const Chunk& oldest = *closed_.front();
    const bool too_old = keep_ns_ && now_ns - oldest.closed_ns > *keep_ns_;
    if (!too_old && (bytes_ <= keep_bytes_ || closed_.size() == 1)) return;
    begin_wall_ns_ = WallNs() - static_cast<int64_t>(now_ns - oldest.closed_ns);
    bytes_ -= oldest.bytes.size() + kChunkOverheadBytes;
    closed_.pop_front();
    ++first_chunk_;
  }
}

void History::End(v1::EndReason reason) {
  const std::scoped_lock lock(mutex_);
  end_ = reason;
  grown_.notify_all();
}

Chunks History::Kept() const {
  const std::scoped_lock lock(mutex_);
  return {closed_.begin(), closed_.end()};
}

std::string History::LastChunk(const v1::Summary& summary) const {
  const std::scoped_lock lock(mutex_);
  return encoder_.LastChunk(summary);
}

std::vector<Message> History::Schemas() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Message> schemas;
  for (const auto& [id, message] : schemas_) schemas.push_back(message);
  return schemas;
}

void History::Describe(v1::Recorder& recorder) const {
  const std::scoped_lock lock(mutex_);
  uint64_t events = encoder_.tally().events;
  for (const auto& chunk : closed_) events += chunk->tally.events;
  recorder.set_kept_events(events);
  recorder.set_kept_bytes(bytes_);
  *recorder.mutable_oldest_time() = event::ToTimestamp(begin_wall_ns_);
}

Position History::PositionAt(uint64_t time_ns) const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::partition_point(
      closed_, [&](const auto& chunk) { return chunk->closed_ns < time_ns; });
  return {.chunk = first_chunk_ + (found - closed_.begin()),
          .hits = found == closed_.end() ? hits_ : (*found)->hits_before};
}

History::Reading History::Read(Position& position, std::chrono::milliseconds patience) const {
  std::unique_lock lock(mutex_);
  const auto has_news = [&] {
    return position.chunk < first_chunk_ + closed_.size() || position.messages < open_.size();
  };
  grown_.wait_for(lock, patience, [&] {
    return has_news() || !position.knows_context || end_ != v1::END_REASON_UNSPECIFIED;
  });
  Reading reading;
  if (position.chunk < first_chunk_) {
    const uint64_t hits = closed_.empty() ? hits_ : closed_.front()->hits_before;
    reading.overtaken = hits - position.hits;
    position = {.chunk = first_chunk_, .hits = hits};
    return reading;
  }
  if (position.chunk < first_chunk_ + closed_.size()) {
    const std::shared_ptr<const Chunk> chunk = closed_[position.chunk - first_chunk_];
    lock.unlock();
    if (position.messages < chunk->messages) reading.messages = RestOf(*chunk, position.unrepeated);
    position = {.chunk = position.chunk + 1,
                .hits = chunk->hits_before + chunk->tally.events + chunk->tally.lost,
                .knows_context = position.knows_context};
    return reading;
  }
  if (!std::exchange(position.knows_context, true)) {
    for (const auto& [id, schema] : schemas_) reading.messages.push_back(schema);
    for (const auto& [key, gap] : gaps_) reading.messages.push_back(gap);
  }
  for (; position.messages < open_.size(); ++position.messages) {
    const Message& message = reading.messages.emplace_back(open_[position.messages]);
    position.unrepeated += IsNeverRestated(*message) ? 1 : 0;
    position.hits += HitsIn(*message);
  }
  reading.end = end_;
  return reading;
}

v1::Summary SummaryOf(const Chunks& chunks) {
  v1::Summary summary;
  summary.set_complete(true);
  for (const auto& chunk : chunks) {
    summary.set_delivered(summary.delivered() + chunk->tally.events);
    summary.set_lost(summary.lost() + chunk->tally.lost);
    if (chunk->tally.lost != 0 || chunk->tally.has_gap) summary.set_complete(false);
  }
  return summary;
}

}  // namespace tracerd::recorders

#include "client/time_merger.h"

#include <algorithm>
#include <functional>
#include <map>
#include <queue>

#include "client/batch_decoder.h"
#include "client/response_reader.h"

namespace tracerd::client::internal {
namespace {

// Keeps a batch's tasks and tables within their 16-bit indexes.
constexpr size_t kMostEvents = 16384;
constexpr size_t kItemBytes = 512;

size_t BytesOf(const Message& message) {
  if (const auto* result = std::get_if<Aggregate>(&message)) {
    return kItemBytes * (1 + result->series.size() * (1 + result->measures.size()));
  }
  const auto* batch = std::get_if<Batch>(&message);
  if (batch == nullptr) return kItemBytes;
  const BatchData& data = DataOf(*batch);
  return kItemBytes + data.wire.ByteSizeLong() + data.events.size() * sizeof(event::EventHead) +
         data.tasks.size() * sizeof(Task) + data.frames.size() * sizeof(Frame);
}

// Makes a batch whose events are views of other batches' columns.
class Weaver {
 public:
  explicit Weaver(size_t lanes) : sources_(lanes) {}

  void Add(size_t lane, const Batch& batch, size_t index) {
    const BatchData& from = DataOf(batch);
    Source& source = sources_[lane];
    if (source.data != &from) {
      source = {&from, std::vector<uint16_t>(from.tables.size(), kUnused),
                std::vector<uint16_t>(from.tasks.size(), kUnused),
                std::vector<uint16_t>(from.stacks.size(), kUnused)};
      made_->sources.push_back(batch);
    }
    event::EventHead head = from.events[index];
    if (source.tables[head.table] == kUnused) {
      source.tables[head.table] = static_cast<uint16_t>(made_->tables.size());
      made_->tables.push_back(from.tables[head.table]);
      made_->schemas.push_back(from.schemas[head.table]);
    }
    if (source.tasks[head.task] == kUnused) {
      source.tasks[head.task] = static_cast<uint16_t>(made_->tasks.size());
      made_->tasks.push_back(from.tasks[head.task]);
    }
    if (head.stack != event::kNoStack) {
      if (source.stacks[head.stack] == kUnused) {
        source.stacks[head.stack] = static_cast<uint16_t>(made_->stacks.size());
        made_->stacks.push_back(from.stacks[head.stack]);
      }
      head.stack = source.stacks[head.stack];
    }
    head.table = source.tables[head.table];
    head.task = source.tasks[head.task];
    made_->events.push_back(head);
  }

  size_t size() const { return made_->events.size(); }
  Batch Finish() { return Batch(std::move(made_)); }

 private:
  static constexpr uint16_t kUnused = UINT16_MAX;

  // Where a batch's tables and tasks are in the new one.
  struct Source {
    const BatchData* data = nullptr;
    std::vector<uint16_t> tables;
    std::vector<uint16_t> tasks;
    std::vector<uint16_t> stacks;
  };

  std::vector<Source> sources_;
  std::shared_ptr<BatchData> made_ = std::make_shared<BatchData>();
};

}  // namespace

TimeMerger::TimeMerger(size_t hosts, uint64_t count, size_t room_bytes, Clock::time_point now)
    : count_(count), room_bytes_(room_bytes), lanes_(hosts, Lane{.heard = now}) {}

void TimeMerger::Push(size_t host, Message message, Clock::time_point now) {
  Lane& lane = lanes_[host];
  lane.heard = now;
  const size_t bytes = BytesOf(message);
  lane.bytes += bytes;
  lane.items.push_back({std::move(message), now, bytes});
}

void TimeMerger::Drop(Lane& lane) {
  lane.bytes -= lane.items.front().bytes;
  lane.items.pop_front();
  lane.next = 0;
}

// Goes on to the lane's next event, unless a message for the reader comes first.
std::optional<Message> TimeMerger::TakeOther(Lane& lane) {
  for (; !lane.items.empty(); Drop(lane)) {
    Message& message = lane.items.front().message;
    if (const auto* batch = std::get_if<Batch>(&message)) {
      if (batch->size() != 0 && !reached_count()) break;
    } else if (const auto* heartbeat = std::get_if<Heartbeat>(&message)) {
      lane.passed = std::max(heartbeat->time, Time()) - std::chrono::nanoseconds(kHeartbeatLeadNs);
    } else if (auto* summary = std::get_if<Summary>(&message)) {
      lane.summary = std::move(*summary);
    } else {
      if (const auto* result = std::get_if<Aggregate>(&message)) lane.delivered += result->count;
      Message taken = std::move(message);
      Drop(lane);
      return taken;
    }
  }
  return std::nullopt;
}

std::optional<Message> TimeMerger::Pop(Clock::time_point now) {
  for (Lane& lane : lanes_) {
    if (std::optional<Message> message = TakeOther(lane)) return message;
  }
  if (std::ranges::all_of(lanes_, [](const Lane& lane) { return lane.summary.has_value(); })) {
    return AddUp();
  }
  return Gather(now);
}

// The time up to which the hosts with no event at hand let the others go.
Time TimeMerger::Horizon(Clock::time_point now) const {
  Time horizon = Time::max();
  for (const Lane& lane : lanes_) {
    if (lane.items.empty() && !lane.summary && now - lane.heard < kLongestHold) {
      horizon = std::min(horizon, lane.passed);
    }
  }
  return horizon;
}

// Each lane is empty or begins with an event. It stops at the end of any batch, where that may no
// longer be so.
std::optional<Batch> TimeMerger::Gather(Clock::time_point now) {
  using Head = std::pair<Time, size_t>;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
  Time horizon = Horizon(now);
  for (size_t i = 0; i < lanes_.size(); ++i) {
    if (lanes_[i].items.empty()) continue;
    const Item& item = lanes_[i].items.front();
    const auto& batch = std::get<Batch>(item.message);
    heads.emplace(batch[lanes_[i].next].time(), i);
    if (full(i) || now - item.arrival >= kLongestHold) {
      horizon = std::max({horizon, batch[lanes_[i].next].time(), batch[batch.size() - 1].time()});
    }
  }
  if (heads.empty() || heads.top().first > horizon) return std::nullopt;
  Weaver weaver(lanes_.size());
  while (heads.top().first <= horizon && weaver.size() < kMostEvents && !reached_count()) {
    const auto [time, index] = heads.top();
    heads.pop();
    Lane& lane = lanes_[index];
    const auto& batch = std::get<Batch>(lane.items.front().message);
    weaver.Add(index, batch, lane.next);
    ++delivered_;
    ++lane.delivered;
    // The host itself counts those that are late among its own.
    if (time < latest_ && time >= lane.passed) ++lane.late;
    latest_ = std::max(latest_, time);
    lane.passed = std::max(lane.passed, time);
    if (++lane.next == batch.size()) {
      Drop(lane);
      break;
    }
    heads.emplace(batch[lane.next].time(), index);
  }
  return weaver.Finish();
}

Summary TimeMerger::AddUp() const {
  Summary total{.complete = true};
  for (const Lane& lane : lanes_) {
    Summary& one = total.hosts.emplace_back(lane.summary.value_or(Summary()));
    // A recording's summary leaves out what the disk lost, and `count` may leave out more.
    one.delivered = std::min(one.delivered, lane.delivered);
    one.late += lane.late;
    if (reached_count() && one.end_reason == EndReason::kCancelled) {
      one.end_reason = EndReason::kCount;
    }
    total.delivered += one.delivered;
    total.filtered += one.filtered;
    total.undecided += one.undecided;
    total.lost += one.lost;
    total.missed += one.missed;
    total.late += one.late;
    total.throttled += one.throttled;
    total.stacks_dropped += one.stacks_dropped;
    total.stacks_cut += one.stacks_cut;
    total.complete = total.complete && one.complete;
    total.failure.Update(one.failure);
    if (total.end_reason == EndReason::kNone || one.end_reason == EndReason::kDuration) {
      total.end_reason = one.end_reason;
    }
  }
  if (reached_count()) total.end_reason = EndReason::kCount;
  return total;
}

}  // namespace tracerd::client::internal

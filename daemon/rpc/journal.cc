#include "daemon/rpc/journal.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/event/timestamp.h"

namespace tracerd::rpc {
namespace {

// Older gaps and notices than these are forgotten. Schemas never are.
constexpr size_t kMaxPassingReports = 1000;

}  // namespace

std::optional<Cursor> Cursor::Parse(std::string_view text) {
  const std::vector<std::string_view> parts = Split(text, '.');
  std::array<uint64_t, 4> numbers{};
  if (parts.size() != 1 + numbers.size()) return std::nullopt;
  for (size_t i = 0; i < numbers.size(); ++i) {
    const auto number = ParseInteger<uint64_t>(parts[1 + i]);
    if (!number) return std::nullopt;
    numbers[i] = *number;
  }
  return Cursor{std::string(parts[0]), numbers[0], numbers[1], numbers[2], numbers[3]};
}

std::string Cursor::Spell() const {
  return fmt::format("{}.{}.{}.{}.{}", token, messages, events, lost, forfeited);
}

void Journal::Add(pipeline::Message message) {
  const Entry& added = recent_.emplace_back(Entry{message, message->SpaceUsedLong(), end_});
  recent_bytes_ += added.bytes;
  ++end_.messages;
  end_.events += message->batch().count() + message->aggregate().delivered();
  end_.lost += message->lost().count();
  for (; recent_bytes_ > limit_bytes_ && recent_.size() > 1; recent_.pop_front()) {
    const Entry& oldest = recent_.front();
    recent_bytes_ -= oldest.bytes;
    if (oldest.message->has_batch() || oldest.message->has_lost()) continue;
    if (oldest.message->has_aggregate()) continue;
    reports_.push_back(oldest);
    if (oldest.message->has_schema() || ++passing_reports_ <= kMaxPassingReports) continue;
    reports_.erase(std::ranges::find_if(
        reports_, [](const Entry& entry) { return !entry.message->has_schema(); }));
    --passing_reports_;
  }
}

bool Journal::Knows(const Cursor& cursor) const {
  if (cursor.messages > end_.messages || cursor.forfeited > cursor.events) return false;
  const uint64_t first = end_.messages - recent_.size();
  const size_t next = std::max(cursor.messages, first) - first;
  const Cursor& there = next < recent_.size() ? recent_[next].before : end_;
  return cursor.events <= there.events && cursor.lost <= there.lost;
}

std::optional<v1::SubscribeResponse> Journal::Next(Cursor& cursor) const {
  if (cursor.messages == end_.messages) return std::nullopt;
  const Cursor& first = recent_.front().before;
  v1::SubscribeResponse message;
  const auto report = std::ranges::partition_point(
      reports_, [&](const Entry& entry) { return entry.before.messages < cursor.messages; });
  const uint64_t lacking = cursor.messages > first.messages
                               ? 0
                               : first.events - cursor.events + first.lost - cursor.lost;
  if (report != reports_.end()) {
    message = *report->message;
    cursor.messages = report->before.messages + 1;
  } else if (lacking != 0) {
    *message.mutable_lost()->mutable_time() = event::ToTimestamp(WallNs());
    message.mutable_lost()->set_count(lacking);
    message.mutable_lost()->set_stage(v1::LOSS_STAGE_NETWORK);
    cursor = {cursor.token, first.messages, first.events, first.lost,
              cursor.forfeited + first.events - cursor.events};
  } else {
    cursor.messages = std::max(cursor.messages, first.messages);
    message = *recent_[cursor.messages++ - first.messages].message;
    cursor.events += message.batch().count() + message.aggregate().delivered();
    cursor.lost += message.lost().count();
  }
  if (message.has_summary() && cursor.forfeited != 0) {
    v1::Summary& summary = *message.mutable_summary();
    summary.set_delivered(summary.delivered() - cursor.forfeited);
    summary.set_lost(summary.lost() + cursor.forfeited);
    summary.set_complete(false);
  }
  message.set_cursor(cursor.Spell());
  return message;
}

}  // namespace tracerd::rpc

#include "client/aggregate_readers.h"

#include <deque>
#include <optional>
#include <utility>

#include "lib/aggregate/spec.h"
#include "lib/aggregate/windows.h"
#include "lib/event/timestamp.h"

namespace tracerd::client::internal {
namespace {

class PartJoiner : public ResponseReader {
 public:
  explicit PartJoiner(std::unique_ptr<ResponseReader> source) : source_(std::move(source)) {}

  absl::Status Read(v1::SubscribeResponse& response) override {
    while (ready_.empty()) {
      RETURN_IF_ERROR(source_->Read(response));
      if (!response.has_aggregate() && !(whole_ && response.has_summary())) return absl::OkStatus();
      Take(std::move(response));
      response = {};
    }
    response = std::move(ready_.front());
    ready_.pop_front();
    return absl::OkStatus();
  }

  void Cancel() override { source_->Cancel(); }

 private:
  void Take(v1::SubscribeResponse message) {
    const auto end_of = [](const auto& one) { return event::ToWallNs(one.aggregate().to()); };
    if (whole_ && (message.aggregate().part() == 0 || end_of(message) != end_of(*whole_))) Close();
    if (!message.has_aggregate()) return ready_.push_back(std::move(message));
    const bool is_final = message.aggregate().part() + 1 >= message.aggregate().part_count();
    ++parts_;
    if (whole_) {
      for (v1::Series& series : *message.mutable_aggregate()->mutable_series()) {
        *whole_->mutable_aggregate()->add_series() = std::move(series);
      }
      whole_->set_cursor(message.cursor());
    } else {
      whole_ = std::move(message);
    }
    if (is_final) Close();
  }

  void Close() {
    v1::Aggregate& result =
        *ready_.emplace_back(*std::exchange(whole_, std::nullopt)).mutable_aggregate();
    if (std::exchange(parts_, 0) >= result.part_count()) return;
    result.set_complete(false);
    uint64_t count = 0;
    for (const v1::Series& series : result.series()) count += series.count();
    result.set_lost(result.lost() + result.count() - count);
    result.set_count(count);
  }

  const std::unique_ptr<ResponseReader> source_;
  std::optional<v1::SubscribeResponse> whole_;
  uint32_t parts_ = 0;  // that it has so far
  std::deque<v1::SubscribeResponse> ready_;
};

class Aggregating : public ResponseReader {
 public:
  Aggregating(std::unique_ptr<ResponseReader> source, const v1::Aggregation& aggregation,
              int64_t start_wall_ns)
      : source_(std::move(source)),
        start_wall_ns_(start_wall_ns),
        windows_(aggregation, std::nullopt) {}

  absl::Status Read(v1::SubscribeResponse& response) override {
    aggregate::Windows::Message message;
    while ((message = windows_.Pop()) == nullptr) {
      auto next = std::make_shared<v1::SubscribeResponse>();
      RETURN_IF_ERROR(source_->Read(*next));
      if (next->has_summary()) windows_.Begin(start_wall_ns_);
      RETURN_IF_ERROR(windows_.Take(std::move(next)));
    }
    if (message->has_aggregate() && !std::exchange(has_checked_, true)) {
      RETURN_IF_ERROR(windows_.CheckSchemas());
    }
    response = *message;
    return absl::OkStatus();
  }

  void Cancel() override { source_->Cancel(); }

 private:
  const std::unique_ptr<ResponseReader> source_;
  const int64_t start_wall_ns_;
  aggregate::Windows windows_;
  bool has_checked_ = false;
};

}  // namespace

std::unique_ptr<ResponseReader> JoinAggregateParts(std::unique_ptr<ResponseReader> source) {
  return std::make_unique<PartJoiner>(std::move(source));
}

absl::StatusOr<std::unique_ptr<ResponseReader>> AggregateEvents(
    std::unique_ptr<ResponseReader> source, v1::Aggregation aggregation, int64_t start_wall_ns) {
  RETURN_IF_ERROR(aggregate::Normalize(aggregation));
  return std::make_unique<Aggregating>(std::move(source), aggregation, start_wall_ns);
}

}  // namespace tracerd::client::internal

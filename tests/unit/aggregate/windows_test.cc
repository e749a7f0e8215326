#include "lib/aggregate/windows.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "client/aggregate_readers.h"
#include "lib/aggregate/spec.h"
#include "lib/event/timestamp.h"
#include "tests/unit/client/batches.h"

namespace tracerd::aggregate {
namespace {

using testing::ElementsAre;

// Times are in seconds, and an interval is 10.
class Intervals {
 public:
  explicit Intervals(const std::string& more = "")
      : windows_(Normalized("interval { seconds: 10 } " + more), 100 * kNsPerSecond) {
    builder_.AddTable(FromText<v1::Schema>("id: 1"));
    Send("schema { id: 1 }");
  }

  void Send(const std::string& text) { Take(FromText<v1::SubscribeResponse>(text)); }

  void Events(const std::vector<uint64_t>& times) {
    for (const uint64_t time : times) builder_.Add(0, time * kNsPerSecond, 0, 0, v1::Task(), {});
    v1::SubscribeResponse message;
    builder_.Finish(0, *message.mutable_batch());
    Take(message);
  }

  void Advance(int64_t time) {
    windows_.Advance(time * static_cast<int64_t>(kNsPerSecond));
    Drain();
  }

  bool hold = false;
  std::vector<std::string> results;  // "FROM-TO COUNT", and what it lacks

 private:
  static v1::Aggregation Normalized(const std::string& text) {
    auto aggregation = FromText<v1::Aggregation>(text);
    EXPECT_EQ(Normalize(aggregation), absl::OkStatus());
    return aggregation;
  }

  void Take(const v1::SubscribeResponse& message) {
    EXPECT_EQ(windows_.Take(std::make_shared<v1::SubscribeResponse>(message)), absl::OkStatus());
    Drain();
  }

  void Drain() {
    while (const Windows::Message message = windows_.Pop(hold)) {
      if (!message->has_aggregate()) continue;
      const v1::Aggregate& one = message->aggregate();
      results.push_back(
          fmt::format("{}-{} {}", one.from().seconds(), one.to().seconds(), one.count()));
      if (one.complete()) continue;
      results.back() +=
          fmt::format(" lost {} for {}", one.lost(), one.uncovered_ns() / kNsPerSecond);
    }
  }

  Windows windows_;
  event::BatchBuilder builder_;
};

TEST(Windows, ABatchIsSplitAtEachBoundary) {
  Intervals intervals;
  intervals.Events({100, 109, 110, 145});
  intervals.Advance(149);
  intervals.Advance(150);
  intervals.Events({148});  // late
  intervals.Send("summary { complete: true }");
  EXPECT_THAT(intervals.results,
              ElementsAre("100-110 2", "110-120 1", "120-140 0", "140-150 1", "150-150 1"));
}

TEST(Windows, HeldIntervalsAreOneResult) {
  Intervals intervals;
  intervals.hold = true;
  intervals.Events({101, 111, 121});
  intervals.hold = false;
  intervals.Advance(130);
  EXPECT_THAT(intervals.results, ElementsAre("100-130 3"));
}

TEST(Windows, GapsCountOnceInEachIntervalThatTheyTouch) {
  Intervals intervals;
  intervals.Send("gap { probe: 'a' from { seconds: 104 } }");
  intervals.Send("gap { probe: 'b' from { seconds: 106 } }");
  intervals.Send("lost { count: 7 }");
  intervals.Advance(110);
  intervals.Send("gap { probe: 'a' from { seconds: 104 } to { seconds: 111 } }");
  intervals.Send("gap { probe: 'b' from { seconds: 106 } to { seconds: 113 } }");
  intervals.Advance(120);
  intervals.Advance(130);
  EXPECT_THAT(intervals.results,
              ElementsAre("100-110 0 lost 7 for 6", "110-120 0 lost 0 for 3", "120-130 0"));
}

TEST(Windows, CumulativeResultsKeepAll) {
  Intervals intervals("cumulative: true");
  intervals.Send("lost { count: 1 }");
  intervals.Events({101, 111});
  intervals.Advance(120);
  EXPECT_THAT(intervals.results, ElementsAre("100-110 1 lost 1 for 0", "100-120 2 lost 1 for 0"));
}

TEST(Windows, GoOnWhenTheClockIsSetBack) {
  Intervals intervals;
  intervals.Events({105});
  intervals.Events({20, 21});
  intervals.Advance(30);
  EXPECT_THAT(intervals.results, ElementsAre("100-105 1", "20-30 2"));
}

class Script : public client::internal::ResponseReader {
 public:
  explicit Script(std::deque<std::string> texts) : texts_(std::move(texts)) {}
  absl::Status Read(v1::SubscribeResponse& response) override {
    response = FromText<v1::SubscribeResponse>(texts_.at(0));
    texts_.pop_front();
    return absl::OkStatus();
  }

 private:
  std::deque<std::string> texts_;
};

TEST(Parts, ThatTheNetworkHasLostAreToldOf) {
  const auto part = [](int end, int index) {
    return fmt::format(
        "aggregate {{ to {{ seconds: {} }} complete: true count: 6 part_count: 2 part: {} "
        "series {{ count: 3 }} }}",
        end, index);
  };
  const auto reader =
      client::internal::JoinAggregateParts(std::make_unique<Script>(std::deque<std::string>{
          part(1, 0), part(2, 1), part(3, 0), part(3, 1), part(4, 0), "summary {}"}));
  std::vector<std::string> results;
  for (v1::SubscribeResponse next; reader->Read(next).ok() && !next.has_summary();) {
    const v1::Aggregate& one = next.aggregate();
    results.push_back(fmt::format("{} {} {}", one.count(), one.lost(), one.complete()));
  }
  EXPECT_THAT(results, ElementsAre("3 3 false", "3 3 false", "6 0 true", "3 3 false"));
}

}  // namespace
}  // namespace tracerd::aggregate

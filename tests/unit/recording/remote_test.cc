// What real daemons on one machine cannot be made to do: reboot, or have clocks that differ.

#include <gmock/gmock.h>

#include "client/batch_decoder.h"
#include "client/stream_ledger.h"
#include "client/time_merger.h"
#include "tests/unit/recording/samples.h"

namespace tracerd::recording {
namespace {

using client::internal::StreamLedger;
using client::internal::TimeMerger;
using std::chrono::seconds;
using testing::ElementsAre;
using testing::IsEmpty;

v1::SubscribeResponse HitAfterBootAt(int64_t second) {
  v1::SubscribeResponse message = Hits(1, 1);
  message.mutable_batch()->mutable_columns()->set_wall_offset_ns(second * 1'000'000'000);
  return message;
}

TEST(StreamLedgerTest, PidsDoNotOutlastAReboot) {
  for (const bool targets_pids : {true, false}) {
    StreamLedger ledger(targets_pids);
    ledger.Begin(Parse("ready { daemon_start_time { seconds: 1010 } }").ready());
    ledger.OpenGap("daemon_restarted");
    ledger.Begin(Parse("ready { daemon_start_time { seconds: 2010 } }").ready());
    EXPECT_FALSE(ledger.ShowsReboot(HitAfterBootAt(1000)));
    EXPECT_EQ(ledger.ShowsReboot(HitAfterBootAt(2000)), targets_pids);
  }
}

TEST(StreamLedgerTest, ASecondSubscriptionMayGiveAnIdToAnotherSchema) {
  StreamLedger ledger(false);
  for (const char* probe : {"a", "b"}) {
    ledger.Begin({});
    ASSERT_TRUE(ledger.Add(SchemaOf(probe)).ok() && ledger.Add(Hits(1, 1)).ok());
    ledger.OpenGap("daemon_restarted");
  }
  std::vector<v1::SubscribeResponse> messages;
  for (v1::SubscribeResponse message; ledger.Pop(message);) messages.push_back(message);
  client::internal::BatchDecoder decoder;
  Played played;
  for (const v1::SubscribeResponse& message : messages) {
    if (message.has_batch()) Note(decoder.Decode(message.batch()).value(), played);
    ASSERT_TRUE(!message.has_schema() || decoder.AddSchema(message.schema()).ok());
  }
  EXPECT_THAT(played.texts, ElementsAre("a:t1", "b:t1"));
}

class TimeMergerTest : public testing::Test {
 protected:
  void PushHits(size_t host, uint64_t first, uint64_t count) {
    client::internal::BatchDecoder decoder("host");
    ASSERT_TRUE(decoder.AddSchema(SchemaOf(std::to_string(host)).schema()).ok());
    merger_->Push(host, decoder.Decode(Hits(first, count).batch()).value(), now_);
  }

  std::vector<std::string> Popped() {
    Played played;
    while (const auto message = merger_->Pop(now_)) Note(*message, played);
    return played.texts;
  }

  TimeMerger::Clock::time_point now_;
  std::unique_ptr<TimeMerger> merger_ = std::make_unique<TimeMerger>(2, 0, 1 << 20, now_);
};

TEST_F(TimeMergerTest, AnEventWaitsUntilTheOtherHostHasPassedIt) {
  PushHits(0, 1, 4);
  EXPECT_THAT(Popped(), IsEmpty());
  PushHits(1, 2, 1);
  EXPECT_THAT(Popped(), ElementsAre("0:t1", "0:t2", "1:t2"));
  merger_->Push(1, client::Heartbeat{client::Time(seconds(4))}, now_);
  EXPECT_THAT(Popped(), ElementsAre("0:t3"));
}

TEST_F(TimeMergerTest, AClockThatIsBehindDelaysOnlySoLong) {
  PushHits(0, 3601, 1);
  for (const int second : {1, 2}) {
    EXPECT_THAT(Popped(), IsEmpty());
    now_ += seconds(1);
    merger_->Push(1, client::Heartbeat{client::Time(seconds(second))}, now_);
  }
  EXPECT_THAT(Popped(), ElementsAre("0:t3601"));
}

TEST_F(TimeMergerTest, AHostWithoutRoomDoesNotWait) {
  merger_ = std::make_unique<TimeMerger>(2, 0, 1, now_);
  PushHits(0, 1, 2);
  EXPECT_TRUE(merger_->full(0));
  EXPECT_THAT(Popped(), ElementsAre("0:t1", "0:t2"));
  EXPECT_FALSE(merger_->full(0));
}

}  // namespace
}  // namespace tracerd::recording

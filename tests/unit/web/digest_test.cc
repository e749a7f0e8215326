#include "client/web/digest.h"

#include <gmock/gmock.h>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <string>
#include <vector>

#include "lib/base/text.h"
#include "tests/unit/client/batches.h"

namespace tracerd::web {
namespace {

using namespace std::chrono_literals;
using Record = google::protobuf::Struct;
using testing::ElementsAre;

constexpr char kNumber[] = "kind: KIND_INT size: 8";

double Number(const Record& record, const std::string& key) {
  return record.fields().at(key).number_value();
}

const Record& First(const Record& record, const std::string& key) {
  return record.fields().at(key).list_value().values(0).struct_value();
}

class DigestTest : public testing::Test {
 protected:
  DigestTest() { batches_.wall_offset_ns = 0; }

  // Times count from a whole second.
  static client::Time At(std::chrono::nanoseconds time) { return client::Time(1000s + time); }

  void Hit(uint32_t table, std::chrono::nanoseconds time, event::Cell cell = Bits(1)) {
    batches_.mono_ns = At(time).time_since_epoch().count();
    batches_.Add(table, {cell});
  }

  void Add(const client::Message& message) { digest_.Add(message, lines_); }

  std::vector<Record> Records(const std::string& type) const {
    std::vector<Record> records;
    for (const std::string_view line : Split(lines_, '\n')) {
      Record record;
      EXPECT_TRUE(google::protobuf::util::JsonStringToMessage(std::string(line), &record).ok());
      if (record.fields().at("type").string_value() == type) records.push_back(record);
    }
    return records;
  }

  std::vector<double> Numbers(const std::string& type, const std::string& key) const {
    std::vector<double> numbers;
    for (const Record& record : Records(type)) numbers.push_back(Number(record, key));
    return numbers;
  }

  Batches batches_;
  Digest digest_;
  std::string lines_;
};

TEST_F(DigestTest, CountsEveryEventAndSendsFew) {
  const uint32_t busy = batches_.Define("busy", FieldX(kNumber));
  const uint32_t rare = batches_.Define("rare", FieldX(kNumber));
  for (int i = 0; i < 20'000; ++i) {
    Hit(i % 10'000 == 9'000 ? rare : busy, i * 100us);
    if (i % 3000 == 0) Add(batches_.Finish());
  }
  Add(batches_.Finish());
  Add(client::Summary{});

  EXPECT_THAT(Numbers("tick", "events"), ElementsAre(10'000, 10'000));
  const std::vector<Record> events = Records("event");
  EXPECT_EQ(events.size(), 500 + 7 * 50 + 2);
  double skipped = 0;
  for (const double count : Numbers("skipped", "count")) skipped += count;
  EXPECT_EQ(skipped, 20'000 - events.size());
  const auto is_rare = [](const Record& event) {
    return event.fields().at("probe").string_value() == "rare";
  };
  EXPECT_EQ(std::count_if(events.begin(), events.end(), is_rare), 2);
}

TEST_F(DigestTest, QuantilesAreOfAllEventsAndWithinOnePercent) {
  const uint32_t table = batches_.Define("in", FieldX(kNumber));
  for (uint64_t i = 1; i <= 10'000; ++i) Hit(table, 0s, Bits(1000 * i));
  Hit(table, 0s, kNull);
  Add(batches_.Finish());
  Add(client::Heartbeat{At(1s)});

  const Record values = First(Records("tick").at(0), "values");
  EXPECT_EQ(Number(values, "count"), 10'000);
  EXPECT_EQ(Number(values, "missing"), 1);
  EXPECT_NEAR(Number(values, "p50"), 5e6, 5e4);
  EXPECT_NEAR(Number(values, "p99"), 9.9e6, 9.9e4);
  EXPECT_EQ(Number(values, "max"), 1e7);
}

TEST_F(DigestTest, NanIsMissing) {
  Hit(batches_.Define("in", FieldX("kind: KIND_FLOAT size: 8")), 0s, Double(NAN));
  Add(batches_.Finish());
  Add(client::Summary{});
  const Record values = First(Records("tick").at(0), "values");
  EXPECT_EQ(Number(values, "missing"), 1);
  EXPECT_FALSE(values.fields().contains("p50"));
}

TEST_F(DigestTest, AQuietSecondIsZeroButASilentOneIsNothing) {
  for (const auto time : {900ms, 2001ms, 60'000ms, 61'000ms}) Add(client::Heartbeat{At(time)});
  std::vector<std::string> starts;
  for (const Record& tick : Records("tick")) {
    starts.push_back(tick.fields().at("from").string_value().substr(14, 5));
  }
  EXPECT_THAT(starts, ElementsAre("16:40", "16:41", "16:42", "17:40"));
}

TEST_F(DigestTest, LateEventsCountAndAClockSetBackIsFollowed) {
  const uint32_t table = batches_.Define("in", FieldX(kNumber));
  for (const auto time : {100s, 99s, 5s, 6s, 6s, 6s}) {
    Hit(table, time);
    Add(batches_.Finish());
  }
  Add(client::Lost{.time = At(6s), .count = 7});
  Add(client::Summary{});
  EXPECT_THAT(Numbers("tick", "events"), ElementsAre(2, 1, 3));
  EXPECT_THAT(Numbers("tick", "lost"), ElementsAre(0, 0, 7));
}

TEST_F(DigestTest, ManyProbesStayWithinTheLimits) {
  for (int probe = 0; probe < 200; ++probe) {
    const uint32_t table = batches_.Define("p" + std::to_string(probe), FieldX(kNumber));
    for (int i = 0; i < 10; ++i) Hit(table, 0s);
  }
  Add(batches_.Finish());
  Add(client::Summary{});
  const Record tick = Records("tick").at(0);
  EXPECT_EQ(Records("event").size(), 1000);
  EXPECT_EQ(Number(tick, "events"), 2000);
  EXPECT_EQ(tick.fields().at("probes").list_value().values_size(), 64);
  EXPECT_EQ(tick.fields().at("values").list_value().values_size(), 64);
  EXPECT_EQ(Number(tick, "fields_omitted"), 136);
}

}  // namespace
}  // namespace tracerd::web

// Choosing among a recording's events, and the account of what was chosen.

#include <gmock/gmock.h>

#include "lib/filter/sieve.h"
#include "tests/unit/recording/samples.h"

namespace tracerd::recording {
namespace {

using std::chrono::seconds;
using testing::ElementsAre;
using testing::IsEmpty;

TEST(PlaybackTest, AFilterKeepsValuesAndCountsTheRest) {
  const std::string bytes = RecordingOf({SchemaOf("a"), Hits(1, 12)});
  EXPECT_THAT(Play(bytes, {.filter = "n > 8 && n != 11"}).texts,
              ElementsAre("a:t9", "a:-", "a:t12"));
  const Played played = Play(bytes, {.filter = R"(text ~ "t1*")"});
  EXPECT_THAT(played.numbers, ElementsAre(1, 11, 12));
  EXPECT_EQ(played.summary.filtered, 9U);
  EXPECT_EQ(played.summary.undecided, 2U);
  EXPECT_THAT(Play(bytes, {.tids = {101}, .count = 3}).numbers, ElementsAre(1, 3, 5));
}

TEST(PlaybackTest, ADetailThatWasNotRecordedIsUndecided) {
  const std::string bytes = RecordingOf({SchemaOf("a"), Hits(1, 2)});
  for (const char* filter : {"uid != 5", "exe != 'x'", "cmdline != 'x'", "ancestors != 'x'"}) {
    EXPECT_EQ(Play(bytes, {.filter = filter}).summary.undecided, 2U) << filter;
  }
}

TEST(PlaybackTest, AListThatWasRecordedMayBeEmpty) {
  v1::SubscribeResponse hits = Hits(1, 2);
  v1::Task& task = *hits.mutable_batch()->mutable_columns()->mutable_tasks(0);
  task.add_cmdline("x");
  task.add_ancestors()->set_comm("x");
  for (const char* filter : {"cmdline != 'x'", "ancestors != 'x'"}) {
    const Played played = Play(RecordingOf({SchemaOf("a"), hits}), {.filter = filter});
    EXPECT_THAT(played.numbers, ElementsAre(2)) << filter;

    filter::Sieve sieve = filter::Sieve::Create({.filter = filter}).value();
    sieve.SetCarried({.cmdline = true, .ancestors = true});
    ASSERT_TRUE(sieve.AddSchema(SchemaOf("a").schema()).ok());
    EXPECT_EQ(sieve.Sift(Hits(1, 2).batch())->passed, 2U) << filter;
  }
}

TEST(PlaybackTest, ANameMustBeKnownSomewhereInTheFile) {
  const std::string bytes = RecordingOf(
      {SchemaOf("a"), Hits(1, 2),
       Parse("schema { id: 2 probe: 's:b' fields { name: 'late' type { kind: KIND_STRING } } }")});
  EXPECT_EQ(Play(bytes, {.filter = "late"}).summary.undecided, 2U);
  EXPECT_EQ(ReasonOf(Play(bytes, {.filter = "n || never"}).status), "UNKNOWN_FIELD");
  EXPECT_THAT(Play(bytes, {.filter = "n || never"}).numbers, IsEmpty());
  EXPECT_EQ(ReasonOf(Play(bytes, {.events = {"a"}, .filter = "late"}).status), "UNKNOWN_FIELD");
  EXPECT_TRUE(Play(bytes, {.events = {"s:*"}}).status.ok());
  EXPECT_EQ(ReasonOf(Play(bytes, {.events = {"s*"}}).status), "UNKNOWN_EVENT");
}

TEST(PlaybackTest, RecordingsThatShareAnIdKeepTheirOwnSchemas) {
  const std::string first = RecordingOf({SchemaOf("a"), Hits(1, 1)});
  const Played played = Play(first + RecordingOf({SchemaOf("b"), Hits(2, 1)}) + first);
  EXPECT_THAT(played.texts, ElementsAre("a:t1", "b:t2", "a:t1"));
  EXPECT_TRUE(played.summary.complete);
}

TEST(PlaybackTest, ARangeHasOnlyTheGapsAndLossesThatTouchIt) {
  const std::string bytes =
      RecordingOf({SchemaOf("a"), Hits(1, 2), Parse("gap { probe: 'a' from { seconds: 3 } }"),
                   Parse("gap { probe: 'a' from { seconds: 3 } to { seconds: 6 } }"), Hits(7, 6),
                   Parse("lost { time { seconds: 13 } count: 4 }"), Hits(14, 2)});
  const Played quiet = Play(bytes, {.from = seconds(7), .to = client::Time(seconds(9))});
  EXPECT_THAT(quiet.numbers, ElementsAre(7, 8, 9));
  EXPECT_THAT(quiet.records, IsEmpty());
  EXPECT_TRUE(quiet.summary.complete);
  const Played in_gap = Play(bytes, {.from = seconds(4), .to = seconds(5)});
  EXPECT_THAT(in_gap.records, ElementsAre("gap open", "gap closed"));
  EXPECT_FALSE(in_gap.summary.complete);
  EXPECT_THAT(Play(bytes, {.from = seconds(10)}).records, ElementsAre("lost 4"));
  EXPECT_EQ(ReasonOf(Play(bytes, {.from = seconds(2), .to = seconds(1)}).status), "BAD_RANGE");
}

TEST(PlaybackTest, APartOfARecordingCanBeRecorded) {
  const UniqueFd whole = MemoryFile(RecordingOf({SchemaOf("a"), Hits(1, 9)}));
  const UniqueFd part = MemoryFile();
  client::Stream stream =
      client::Stream::Play({.files = {PathOfFd(whole.get())}, .filter = "n > 7"}).value();
  ASSERT_TRUE(stream.RecordTo(part.get()).ok());
  ASSERT_TRUE(stream.ForEachEvent([](const client::Event&) {}).ok());
  const Played played = Play(ReadFile(PathOfFd(part.get())).value());
  EXPECT_THAT(played.numbers, ElementsAre(8, 9));
  EXPECT_EQ(played.summary.filtered, 7U);
  EXPECT_TRUE(played.summary.complete);
}

TEST(SieveTest, ItKeepsSymbolsAndFindsTheFirstEvent) {
  filter::Sieve sieve = filter::Sieve::Create({.filter = "n > 2"}).value();
  ASSERT_TRUE(sieve.AddSchema(SchemaOf("a").schema()).ok());
  v1::Batch batch = Hits(1, 5).batch();
  batch.add_symbols()->set_name("vfs_read");
  EXPECT_EQ(sieve.Sift(batch).value().part.value().symbols(0).name(), "vfs_read");
  const filter::Sifted all = sieve.Sift(Hits(3, 4).batch()).value();
  EXPECT_EQ(all.passed, 4U);
  EXPECT_FALSE(all.part.has_value());

  const filter::Match match = sieve.FindFirst(batch).value().value();
  EXPECT_EQ(std::tie(match.probe, match.mono_ns, match.pid, match.tid),
            std::tuple("a", 3 * kNsPerSecond, 100U, 101U));
  EXPECT_FALSE(sieve.FindFirst(batch, 6 * kNsPerSecond).value().has_value());
}

}  // namespace
}  // namespace tracerd::recording

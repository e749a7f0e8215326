// What a machine with a PMU would show.

#include "client/tracectl/counting/count_report.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace tracerd::tracectl {
namespace {

using client::Count;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

Count Whole(std::string event, uint64_t value, uint32_t group = 0) {
  return {.event = std::move(event), .total = {value, value, 100, 100}, .group = group};
}

std::string Text(std::vector<Count> counts) {
  return CountsAsText({.elapsed_ns = 2'000'000'000, .counts = std::move(counts)}, &Count::total);
}

TEST(CountReportTest, Ratios) {
  const std::string text =
      Text({Whole("task-clock", 1'000'000'000), Whole("cpu-cycles", 3'000'000'000),
            Whole("instructions", 4'500'000'000), Whole("branches", 1000),
            Whole("branch-misses", 25), Whole("LLC-prefetches", 10),
            Whole("LLC-prefetch-misses", 5), Whole("stalled-cycles-backend", 300'000'000)});
  for (const char* line :
       {"task-clock +0.500 CPUs used", "3,000,000,000  cpu-cycles +3.000 GHz",
        "instructions +1.50 instructions per cycle", "branches +500 a second",
        "branch-misses +2.50% of branches", "50.00% of LLC-prefetches", "10.00% of cycles"}) {
    EXPECT_THAT(text, ContainsRegex(line));
  }
}

TEST(CountReportTest, ARatioIsOfLikeWithLike) {
  EXPECT_THAT(Text({Whole("cycles", 10), Whole("instructions:u", 20)}),
              Not(HasSubstr("per cycle")));
  EXPECT_THAT(Text({Whole("cycles", 0), Whole("instructions", 20)}), Not(HasSubstr("per cycle")));
  EXPECT_THAT(Text({Whole("cycles", 5), Whole("cycles", 10, 1), Whole("instructions", 20, 1)}),
              HasSubstr("2.00 instructions per cycle"));
}

TEST(CountReportTest, SharedCountersSayHowLongTheyRan) {
  const client::Counts counts{.elapsed_ns = 1,
                              .counts = {{.event = "r1", .total = {400, 100, 80, 20}},
                                         {.event = "r2", .total = {{}, 0, 80}}}};
  const std::string text = CountsAsText(counts, &Count::total);
  EXPECT_THAT(text, ContainsRegex("400  r1 .*scaled; counted 25.00% of the time"));
  EXPECT_THAT(text, HasSubstr("<not counted>  r2"));
  const std::string json = CountsAsJson(counts, &Count::total, false);
  EXPECT_THAT(json, HasSubstr(R"("value":400,"raw":100,"enabled_ns":80,"running_ns":20,)"
                              R"("counted_share":0.25)"));
  EXPECT_THAT(json, HasSubstr(R"("state":"not_counted","raw":0)"));
}

}  // namespace
}  // namespace tracerd::tracectl

#include "lib/aggregate/table.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "lib/aggregate/key.h"

namespace tracerd::aggregate {
namespace {

constexpr int kSteps = 1000;

v1::Aggregate Form() {
  v1::Aggregate result;
  result.add_by("k");
  result.add_measures()->set_field("v");
  for (int i = 0; i <= kSteps; ++i) result.add_quantiles(static_cast<double>(i) / kSteps);
  return result;
}

void Add(Table& table, uint64_t key, double value, bool is_integer = false) {
  std::string encoded;
  AppendUint(key, encoded);
  table.Update(encoded, [&](Table::Row& row) {
    ++row.count;
    is_integer ? row.statistics[0].AddInteger(static_cast<WideInt>(value), {})
               : row.statistics[0].AddReal(value, {});
  });
}

v1::Aggregate ResultOf(const Table& table, bool sketches = true) {
  v1::Aggregate result = Form();
  table.Write(sketches, result);
  return result;
}

class Quantiles : public testing::TestWithParam<bool> {};

TEST_P(Quantiles, AreWithinOnePercentAlsoOfASum) {
  const bool integers = GetParam();
  std::mt19937_64 random(testing::UnitTest::GetInstance()->random_seed());
  std::uniform_real_distribution<double> exponent(integers ? -1 : -300, integers ? 62 : 300);
  std::vector<double> values;
  Table whole(1, 10, 1 << 30), even(1, 10, 1 << 30), odd(1, 10, 1 << 30);
  for (int i = 0; i < 20 * kSteps; ++i) {
    const double real = std::exp2(exponent(random)) * (i % 3 == 0 ? -1 : 1);
    values.push_back(integers ? std::trunc(real) : real);
    Add(whole, 1, values.back(), integers);
    Add(i % 2 == 0 ? even : odd, 1, values.back(), integers);
  }
  std::ranges::sort(values);
  const std::vector<v1::Aggregate> halves = {ResultOf(even), ResultOf(odd)};
  for (const v1::Aggregate& result : {ResultOf(whole), Sum(halves).value()}) {
    const auto& found = result.series(0).statistics(0).quantiles();
    ASSERT_EQ(found.size(), kSteps + 1);
    for (int i = 0; i <= kSteps; ++i) {
      const double truth = values[std::max(20 * i, 1) - 1];
      ASSERT_NEAR(found[i], truth, std::abs(truth) / 100) << i;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(OfRealsAndIntegers, Quantiles, testing::Bool());

TEST(Table, ASeriesThatOutgrowsTheMemoryMovesWholeAndStaysOut) {
  Table table(1, 100, 64 << 10);
  Add(table, 1, 5);
  for (int power = 0; power < 500; ++power) Add(table, 2, std::ldexp(1, power));
  Add(table, 3, 5);
  Add(table, 1, 5);
  const v1::Aggregate result = ResultOf(table);
  ASSERT_EQ(result.series_size(), 2);
  EXPECT_EQ(result.series(0).key(0).value().uint_value(), 1);
  EXPECT_EQ(result.series(0).count(), 2);
  EXPECT_TRUE(result.series(1).overflow());
  EXPECT_EQ(result.series(1).statistics(0).count(), 501);
  EXPECT_EQ(result.series(1).statistics(0).min().value(), 1);
}

TEST(Table, ASumWithoutSketchesHasNoQuantiles) {
  Table table(1, 10, 1 << 20);
  Add(table, 1, 5, true);
  const std::vector<v1::Aggregate> parts = {ResultOf(table), ResultOf(table, false)};
  const v1::Statistics sum = Sum(parts).value().series(0).statistics(0);
  EXPECT_EQ(sum.sum().exact(), "10");
  EXPECT_TRUE(sum.quantiles().empty());
}

TEST(Table, UnlikeResultsAreNotSummed) {
  Table table(1, 10, 1 << 20);
  Add(table, 1, 5);
  std::vector<v1::Aggregate> parts(2, ResultOf(table));
  parts[1].mutable_measures(0)->set_unit_ns(1);
  EXPECT_EQ(ReasonOf(Sum(parts).status()), "UNLIKE_AGGREGATES");
  parts[1] = parts[0];
  parts[1].mutable_series(0)->mutable_statistics(0)->mutable_sketch()->set_bin_steps(0, INT32_MAX);
  EXPECT_EQ(ReasonOf(Sum(parts).status()), "UNLIKE_AGGREGATES");
}

TEST(Key, LongTextIsCutBetweenCharacters) {
  const std::string start(kMaxKeyTextBytes - 1, 'a');
  std::string key;
  AppendText(start + "\u00e9z", false, key);
  v1::Series series;
  WriteKey(key, series);
  EXPECT_EQ(series.key(0).value().string_value(), start);
  EXPECT_TRUE(series.key(0).truncated());
}

}  // namespace
}  // namespace tracerd::aggregate

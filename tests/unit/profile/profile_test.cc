#include "client/profile/profile.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "client/profile/fold.h"
#include "client/profile/ranking.h"

namespace tracerd::profile {
namespace {

using testing::ElementsAre;

class ProfileTest : public testing::Test {
 protected:
  void Add(Profile& profile, const std::vector<std::string_view>& functions, uint32_t pid = 1) {
    profile.AddCall(schema_, {.pid = pid, .tid = pid, .comm = "app"}, client::Time(), functions);
  }

 private:
  const client::Schema schema_{.probe = "f", .call_role = client::CallRole::kEntry};
};

TEST_F(ProfileTest, RecursionCountsOnceAmongChildren) {
  Profile profile;
  Add(profile, {"main", "f", "f", "g", "f"});
  Add(profile, {"main", "f", "g"}, 2);
  Add(profile, {"main", "f", "g"});
  std::vector<std::string> rows;
  for (const RankedRow& row : Rank(profile, 0, std::vector{Key::kFunction}, false)) {
    rows.push_back(std::string(row.frame.function) + " " + std::to_string(row.self.count) + " " +
                   std::to_string(row.children.count));
  }
  EXPECT_THAT(rows, ElementsAre("g 2 3", "f 1 3", "main 0 3"));
}

TEST_F(ProfileTest, ATreeLeavesOutSmallBranchesButNotTheirShare) {
  Profile profile;
  for (int i = 0; i < 9; ++i) Add(profile, {"main", "often"});
  Add(profile, {"main", "seldom", "below"});
  const std::vector<TreeNode> tree = MakeTree(profile, 0, {.least_share = 0.2});
  ASSERT_EQ(tree.size(), 2);
  EXPECT_EQ(tree[0].total.count, 10);
  EXPECT_EQ(tree[1].name, "often");
}

TEST_F(ProfileTest, PastItsLimitItStopsGrowingAndStillAddsUp) {
  constexpr size_t kLimit = 100, kEvents = 1000;
  Profile profile(kLimit);
  for (uint32_t i = 0; i < kEvents; ++i) {
    Add(profile, {"main", "known"});
    Add(profile, {"main", "f" + std::to_string(i)}, i + 2);
  }
  EXPECT_LT(profile.samples().size() + profile.frames().size() + profile.threads().size(), kLimit);
  uint64_t total = 0;
  for (const FoldedStack& stack : Fold(profile, profile.ShownSeries())) {
    total += stack.amount.count;
    const std::string_view last = stack.functions.back();
    EXPECT_EQ(stack.amount.count, last == "known"     ? kEvents
                                  : last == "[other]" ? profile.overflowed()
                                                      : 1);
  }
  EXPECT_EQ(total, 2 * kEvents);
  EXPECT_GT(profile.overflowed(), kEvents - kLimit);
}

TEST(WithoutParametersTest, KeepsTheBracketsThatArePartOfAName) {
  EXPECT_EQ(WithoutParameters("a::Cart::add(int, void (*)(int)) const &"), "a::Cart::add");
  EXPECT_EQ(WithoutParameters("Less::operator()(int)"), "Less::operator()");
  EXPECT_EQ(WithoutParameters("(anonymous namespace)::f"), "(anonymous namespace)::f");
  EXPECT_EQ(WithoutParameters("main.(*Cart).Add"), "main.(*Cart).Add");
  EXPECT_EQ(WithoutParameters("take<(Kind)1>"), "take<(Kind)1>");
}

}  // namespace
}  // namespace tracerd::profile

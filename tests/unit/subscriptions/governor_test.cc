#include "daemon/subscriptions/governor.h"

#include <gtest/gtest.h>

#include <deque>

#include "lib/base/clock.h"

namespace tracerd::subscriptions {
namespace {

// Events that each take a steady share of a CPU while they are armed, on a simulated clock.
class Simulation {
 public:
  struct Event {
    double share;
    Spender spender;
    double cost_ns = 0;
    int turns = 0;
  };

  std::deque<Event>& AddStream(double budget, bool pooled, std::vector<double> shares) {
    Stream& stream = streams_.emplace_back(Stream{Bucket(budget), pooled});
    for (const double share : shares) stream.events.push_back({share});
    return stream.events;
  }

  void Run(int seconds) {
    for (const uint64_t end_ns = now_ns_ + seconds * kNsPerSecond; now_ns_ < end_ns;) {
      const uint64_t step_ns = (soon_ ? 10 : 100) * kNsPerMs;
      std::vector<Payer> payers;
      std::vector<Event*> paused;
      for (Stream& stream : streams_) {
        Payer& payer = payers.emplace_back(Payer{&stream.bucket, stream.pooled});
        for (Event& event : stream.events) {
          event.spender.spent_ns =
              event.spender.paused ? 0 : event.share * static_cast<double>(step_ns);
          event.cost_ns += event.spender.spent_ns;
          payer.spenders.push_back(&event.spender);
          if (event.spender.paused) paused.push_back(&event);
        }
      }
      soon_ = governor_.Step(now_ns_ += step_ns, step_ns, payers);
      for (Event* event : paused) event->turns += event->spender.paused ? 0 : 1;
    }
  }

 private:
  struct Stream {
    Bucket bucket;
    bool pooled;
    std::deque<Event> events;
  };

  Governor governor_{0.5};
  std::deque<Stream> streams_;
  uint64_t now_ns_ = kNsPerSecond;
  bool soon_ = false;
};

TEST(Governor, AHotEventGetsTurnsWithinItsBudgetAndAQuietOneIsLeftAlone) {
  Simulation simulation;
  auto& events = simulation.AddStream(0.1, true, {1, 0.014});
  simulation.Run(10);
  EXPECT_LT(events[0].cost_ns + events[1].cost_ns, 1.2e9);
  EXPECT_GE(events[0].turns, 3);
  EXPECT_EQ(events[1].spender.paused_ns, 0);
}

TEST(Governor, AnEventWithinTheBudgetIsNeverPaused) {
  Simulation simulation;
  auto& events = simulation.AddStream(0.1, true, {0.099});
  simulation.Run(600);
  EXPECT_EQ(events[0].spender.paused_ns, 0);
}

TEST(Governor, HotEventsShareTheTurns) {
  Simulation simulation;
  auto& events = simulation.AddStream(0.1, true, {1, 0.5, 0.3});
  simulation.Run(100);
  double cost_ns = 0;
  for (const auto& event : events) {
    EXPECT_NEAR(event.turns, events[0].turns, 1);
    cost_ns += event.cost_ns;
  }
  EXPECT_GT(events[0].turns, 10);
  EXPECT_LT(cost_ns, 10e9);
}

TEST(Governor, ThePoolBoundsOnlyThoseWithTheDefaultBudget) {
  Simulation simulation;
  std::vector<Simulation::Event*> pooled;
  for (int i = 0; i < 20; ++i) pooled.push_back(&simulation.AddStream(0.1, true, {0.08})[0]);
  auto& own = simulation.AddStream(1, false, {0.9});
  simulation.Run(200);
  double cost_ns = 0;
  for (const auto* event : pooled) cost_ns += event->cost_ns;
  EXPECT_LT(cost_ns, 100e9);
  EXPECT_GT(cost_ns, 50e9);
  EXPECT_EQ(own[0].spender.paused_ns, 0);
}

TEST(Governor, AnEventThatHasCooledStaysArmed) {
  Simulation simulation;
  auto& events = simulation.AddStream(0.1, true, {1});
  simulation.Run(5);
  events[0].share = 0.01;
  simulation.Run(5);
  const int turns = events[0].turns;
  simulation.Run(60);
  EXPECT_FALSE(events[0].spender.paused);
  EXPECT_EQ(events[0].turns, turns);
}

}  // namespace
}  // namespace tracerd::subscriptions

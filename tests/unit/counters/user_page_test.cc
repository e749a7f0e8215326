// The arithmetic of rdpmc, against a page and a register that behave as the kernel's do.

#include "lib/counters/user_page.h"

#include <gtest/gtest.h>

#include <functional>
#include <utility>

#include "tests/unit/seeded.h"

namespace tracerd::counters {
namespace {

class Machine {
 public:
  explicit Machine(uint16_t width) {
    page.cap_user_rdpmc = 1;
    page.pmc_width = width;
    Schedule(0, 1000);
  }

  // As the kernel does it: the register starts at minus the period.
  void Schedule(uint32_t slot, uint64_t period) {
    slot_ = slot;
    value_ = -period & Mask();
    page.lock += 2;
    page.index = slot + 1;
    page.offset = static_cast<int64_t>(truth + period);
  }

  void Count(uint64_t events) {
    truth += events;
    value_ = (value_ + events) & Mask();
  }

  uint64_t Counter(uint32_t slot) {
    if (interruption) std::exchange(interruption, nullptr)();
    return slot == slot_ ? value_ : 0xbad;
  }
  uint64_t Cycles() const { return cycles; }

  std::optional<Reading> Read() { return ReadUserPage(page, *this); }
  uint64_t Raw() { return Read().value_or(Reading{.raw = 0xdead}).raw; }

  perf_event_mmap_page page{};
  uint64_t truth = 0;
  uint64_t cycles = 0;
  std::function<void()> interruption;  // comes between reading the page and the register

 private:
  uint64_t Mask() const { return UINT64_MAX >> (64 - page.pmc_width); }

  uint32_t slot_ = 0;
  uint64_t value_ = 0;
};

TEST(UserPageTest, TheRegisterWrapsAroundBeforeItsInterrupt) {
  Machine machine(48);
  machine.Count(999);  // all ones
  EXPECT_EQ(machine.Raw(), 999U);
  machine.Count(1);  // zero
  EXPECT_EQ(machine.Raw(), 1000U);
  machine.Count(5);
  EXPECT_EQ(machine.Raw(), 1005U);
}

TEST(UserPageTest, AnyWidthPeriodAndTotal) {
  Seeded random;
  for (const uint16_t width : {32, 40, 48, 64}) {
    Machine machine(width);
    machine.truth = UINT64_MAX - (uint64_t{1} << 34);  // the total wraps too
    const uint64_t half = uint64_t{1} << (width - 1);
    for (int i = 0; i < 1000; ++i) {
      const uint64_t period = 1 + random.Below(half - 1);
      machine.Schedule(random.Below(8), period);
      machine.Count(random.Below(period + 1000));
      ASSERT_EQ(machine.Raw(), machine.truth) << width;
    }
  }
}

TEST(UserPageTest, AReadThatWasInterruptedIsRepeated) {
  Machine machine(48);
  machine.Count(10);
  machine.interruption = [&] {
    machine.Count(7);
    machine.Schedule(3, 500);
  };
  EXPECT_EQ(machine.Raw(), 17U);
}

TEST(UserPageTest, OnlyTheKernelKnowsACounterThatIsOutOfReach) {
  Machine waiting(48), forbidden(48), shared(48);
  waiting.page.index = 0;
  forbidden.page.cap_user_rdpmc = 0;
  shared.page.time_enabled = 5;  // and there is no clock to bring that up to date
  for (Machine* machine : {&waiting, &forbidden, &shared}) EXPECT_FALSE(machine->Read());
}

TEST(UserPageTest, TimesGoOnByTheCycleCounter) {
  Machine machine(48);
  perf_event_mmap_page& page = machine.page;
  page.cap_user_time = 1;
  page.time_mult = 1U << 30;  // half a nanosecond for each cycle
  page.time_shift = 31;
  page.time_offset = -(uint64_t{1} << 59);
  page.time_enabled = 3000;
  page.time_running = 0;
  machine.cycles = (uint64_t{1} << 60) + 2000;
  machine.Count(50);
  EXPECT_EQ(machine.Read(), (Reading{50, 4000, 1000}));
  EXPECT_EQ(machine.Read().value_or(Reading()).Estimate(), 200U);

  page.cap_user_time_short = 1;  // a clock of 16 bits, which has wrapped
  page.time_mask = 0xffff;
  page.time_cycles = (uint64_t{1} << 60) - 16;
  machine.cycles = 2000;
  EXPECT_EQ(machine.Read(), (Reading{50, 4000, 1000}));
}

TEST(ReadingTest, Estimates) {
  EXPECT_EQ((Reading{7, 0, 0}).Estimate(), 7U);
  EXPECT_EQ((Reading{0, 5, 0}).Estimate(), std::nullopt);
  EXPECT_EQ((Reading{uint64_t{1} << 60, 3'000'000'000, 1'000'000'000}).Estimate(),
            uint64_t{3} << 60);
  EXPECT_EQ((Reading{UINT64_MAX, 2, 1}).Estimate(), UINT64_MAX);
}

}  // namespace
}  // namespace tracerd::counters

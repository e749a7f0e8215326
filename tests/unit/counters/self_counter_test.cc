#include "tracerd/client/self_counter.h"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <thread>

#include "lib/base/status.h"

namespace tracerd::client {
namespace {

void Fault(size_t pages) {
  const size_t size = pages * getpagesize();
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, size, MADV_NOHUGEPAGE);
  for (size_t at = 0; at < size; at += getpagesize()) static_cast<volatile char*>(memory)[at] = 1;
  munmap(memory, size);
}

class SelfCounterTest : public testing::Test {
 protected:
  void SetUp() override {
    const absl::Status status = SelfCounter::Open("page-faults:u").status();
    if (ReasonOf(status) == "MISSING_PRIVILEGE") GTEST_SKIP() << status;
  }
};

TEST_F(SelfCounterTest, CountsOnlyItsOwnThread) {
  const auto counter = SelfCounter::Open("page-faults:u");
  ASSERT_TRUE(counter.ok()) << counter.status();
  EXPECT_FALSE(counter->uses_rdpmc());
  const Reading before = *counter->Read();
  Fault(1000);
  Reading after;
  std::thread([&] {
    Fault(5000);
    after = *counter->Read();
  }).join();
  const uint64_t faults = Difference(after, before).value.value_or(0);
  EXPECT_GE(faults, 1000U);
  EXPECT_LT(faults, 5000U);
}

TEST_F(SelfCounterTest, CountsStoresExactly) {
  static volatile uint64_t watched = 0;
  const auto counter =
      SelfCounter::Open(fmt::format("mem:{:#x}/8:w:u", reinterpret_cast<uintptr_t>(&watched)));
  ASSERT_TRUE(counter.ok()) << counter.status();
  for (int i = 0; i < 25; ++i) watched = i;
  EXPECT_EQ(counter->Read()->value, 25U);
}

TEST_F(SelfCounterTest, HardwareCountsOrIsNotSupported) {
  const auto counter = SelfCounter::Open("instructions:u");
  if (!counter.ok()) {
    EXPECT_EQ(ReasonOf(counter.status()), "NOT_SUPPORTED");
    return;
  }
  const Reading before = *counter->Read();
  Fault(1000);
  EXPECT_GT(Difference(*counter->Read(), before).raw, 1000U);
}

TEST_F(SelfCounterTest, RefusesWhatItCannotCount) {
  EXPECT_EQ(ReasonOf(SelfCounter::Open("nothing").status()), "UNKNOWN_EVENT");
  EXPECT_EQ(ReasonOf(SelfCounter::Open("mem:optind").status()), "UNKNOWN_EVENT");
  EXPECT_EQ(ReasonOf(SelfCounter::Open("cycles:z").status()), "BAD_EVENT");
  EXPECT_EQ(ReasonOf(SelfCounter::Open("none/event=1/").status()), "NOT_SUPPORTED");
}

}  // namespace
}  // namespace tracerd::client

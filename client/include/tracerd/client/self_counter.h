// Lets a program count its own code. It needs no daemon.
//
//   auto counter = SelfCounter::Open("instructions:u");
//   const Reading before = *counter->Read();
//   Work();
//   const Reading work = Difference(*counter->Read(), before);

#pragma once

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "tracerd/client/counts.h"

namespace tracerd::client {

// Counts one event in the thread that opened it, from then on. Any thread may read it, but only
// that one can do so without a system call.
class SelfCounter {
 public:
  // A hardware, cache or software event, a raw code, "pmu/term=value/" or "mem:ADDRESS", with
  // modifiers. Without privilege, the kernel allows only ":u", if anything.
  //
  // Fails with the reason BAD_EVENT, UNKNOWN_EVENT, NOT_SUPPORTED or MISSING_PRIVILEGE.
  static absl::StatusOr<SelfCounter> Open(std::string_view event);

  SelfCounter(SelfCounter&&) noexcept;
  SelfCounter& operator=(SelfCounter&&) noexcept;
  ~SelfCounter();

  // By `rdpmc` where that is allowed and the counter is in the hardware, and otherwise by read().
  absl::StatusOr<Reading> Read() const;

  // Whether Read() would use `rdpmc` at this moment, in this thread.
  bool uses_rdpmc() const;

 private:
  struct State;
  explicit SelfCounter(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

// What was counted between two readings, scaled by the share of that time.
Reading Difference(const Reading& later, const Reading& earlier);

}  // namespace tracerd::client

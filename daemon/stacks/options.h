// What a stream asks of call stacks, and the perf attributes that capture it.

#pragma once

#include <linux/perf_event.h>

#include <compare>
#include <cstdint>

#include "lib/base/status.h"
#include "tracerd/v1/stream.pb.h"

namespace tracerd::stacks {

inline constexpr uint32_t kMinStackBytes = 1 << 10;
inline constexpr uint32_t kDefaultStackBytes = 16 << 10;
inline constexpr uint32_t kMaxStackBytes = 60 << 10;  // a record is under 64 KiB

struct Options {
  v1::StackMode mode = v1::STACK_MODE_UNSPECIFIED;
  uint32_t bytes = 0;   // of a user stack that are copied
  bool kernel = false;  // whether the subscriber may see the kernel's frames

  bool whole() const { return mode == v1::STACK_MODE_WHOLE; }
  auto operator<=>(const Options&) const = default;
};

absl::StatusOr<Options> ReadOptions(const v1::SubscribeRequest& request, bool may_see_kernel);

// Whether this kernel mixes up the samples of two such events in one task.
bool MayBeMixedUp(const perf_event_attr& attributes);

// For a counter event: whether a second with these attributes fires at the very same moments.
bool CanHaveTwin(const perf_event_attr& attributes);

// An event that writes the stack of each hit of `event`, with enough of that hit to recognise it.
perf_event_attr TwinOf(const perf_event_attr& event, const Options& options);

// Makes an event write its own stacks.
void AddStack(const Options& options, perf_event_attr& event);

}  // namespace tracerd::stacks

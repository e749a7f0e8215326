#include "daemon/stacks/options.h"

#include <asm/perf_regs.h>
#include <fmt/format.h>

#include "daemon/stacks/raw_stack.h"
#include "daemon/stacks/twin_trial.h"
#include "lib/base/units.h"

namespace tracerd::stacks {
namespace {

// A tracepoint's first frames only deliver it, and are left out.
constexpr uint16_t kLeafKernelFrames = 4;

// A software event that no timer drives.
bool IsSoftwareOccurrence(const perf_event_attr& attributes) {
  return attributes.type == PERF_TYPE_SOFTWARE && attributes.config != PERF_COUNT_SW_CPU_CLOCK &&
         attributes.config != PERF_COUNT_SW_TASK_CLOCK;
}

}  // namespace

absl::StatusOr<Options> ReadOptions(const v1::SubscribeRequest& request, bool may_see_kernel) {
  if (!v1::StackMode_IsValid(request.stack())) {
    return InvalidArgument("BAD_REQUEST",
                           fmt::format("this daemon knows no stack mode with the number {}",
                                       static_cast<int>(request.stack())));
  }
  Options options{.mode = request.stack(), .kernel = may_see_kernel};
  const uint32_t bytes = request.stack_bytes();
  if (bytes != 0 && !options.whole()) {
    return InvalidArgument("BAD_REQUEST", "a stack's size is given, but no stack\n  add --stack");
  }
  if (bytes != 0 && (bytes < kMinStackBytes || bytes > kMaxStackBytes)) {
    return InvalidArgument("BAD_REQUEST",
                           fmt::format("a stack's size must be from {} to {}",
                                       FormatSize(kMinStackBytes), FormatSize(kMaxStackBytes)));
  }
  if (options.whole()) options.bytes = bytes == 0 ? kDefaultStackBytes : bytes - bytes % 8;
  return options;
}

bool MayBeMixedUp(const perf_event_attr& attributes) {
  return IsSoftwareOccurrence(attributes) && !SoftwareEventsStayApart();
}

bool CanHaveTwin(const perf_event_attr& attributes) {
  return attributes.freq == 0 && attributes.sample_period == 1 &&
         IsSoftwareOccurrence(attributes) && SoftwareEventsStayApart();
}

perf_event_attr TwinOf(const perf_event_attr& event, const Options& options) {
  perf_event_attr twin = event;
  twin.sample_type = kTwinLayout.sample_type;
  twin.sample_regs_user = kTwinLayout.user_registers;
  twin.sample_regs_intr = 0;
  twin.sample_stack_user = options.bytes;
  twin.sample_max_stack = options.whole() ? 0 : kLeafKernelFrames;
  twin.exclude_callchain_user = 1;
  twin.exclude_callchain_kernel = options.kernel ? event.exclude_kernel : 1;
  return twin;
}

void AddStack(const Options& options, perf_event_attr& event) {
  event.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER;
  event.sample_regs_user |= options.whole() ? kUnwindRegisters : uint64_t{1} << PERF_REG_X86_IP;
  event.exclude_callchain_user = 1;  // the kernel would follow frame pointers
  const uint16_t leaf_frames = event.type == PERF_TYPE_TRACEPOINT ? kLeafKernelFrames : 1;
  event.sample_max_stack = options.whole() && options.kernel ? 0 : leaf_frames;
  if (!options.whole()) return;
  event.sample_type |= PERF_SAMPLE_STACK_USER;
  event.sample_stack_user = options.bytes;
}

}  // namespace tracerd::stacks

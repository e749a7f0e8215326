// The forms in which `tracectl calls` shows calls.

#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string_view>

#include "client/tracectl/calls/call.h"
#include "client/tracectl/output/text_buffer.h"
#include "lib/base/status.h"

namespace tracerd::tracectl {

struct CallFilter {
  uint64_t depth = UINT64_MAX;  // of the levels that are shown
  std::chrono::nanoseconds slower_than{};

  // For the last call of a stack, once it has ended.
  bool Accepts(const CallStack& stack) const {
    return stack.calls.size() <= depth &&
           stack.calls.back().duration_ns() >= static_cast<uint64_t>(slower_than.count());
  }
};

// Appends to a buffer that the verb empties.
class CallView : public CallSink {
 public:
  virtual void Prepare(const client::Batch& /*batch*/) {}
  // The stack's calls that began by `before` are taking long, so a reader should not wait for them.
  virtual void OnWaiting(CallStack& /*stack*/, client::Time /*before*/) {}
  virtual void Finish() {}
};

std::unique_ptr<CallView> MakeCallTree(const CallFilter& filter, TextBuffer& out);
std::unique_ptr<CallView> MakeCallRecords(const CallFilter& filter, bool quote_int64,
                                          TextBuffer& out);

enum class CallOrder : uint8_t { kSelf, kTotal, kCalls, kMax, kName };
absl::StatusOr<CallOrder> ParseCallOrder(std::string_view text);

struct CallTableOptions {
  CallOrder order = CallOrder::kSelf;
  uint64_t limit = UINT64_MAX;
  bool json = false;
};

std::unique_ptr<CallView> MakeCallTable(const CallFilter& filter, const CallTableOptions& options,
                                        TextBuffer& out);

}  // namespace tracerd::tracectl

// Calls, as CallTracker makes them of entries and returns, and what is told of them.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "client/tracectl/output/field_formatter.h"
#include "tracerd/client/event.h"

namespace tracerd::tracectl {

struct CalledFunction {
  uint32_t id = 0;  // they count from 0
  std::string name;
  std::string short_name;  // without a C++ function's parameters
};

enum class Ending : uint8_t {
  kReturned,
  kNoReturn,    // the thread went on further out, as after an exception or longjmp
  kUnfinished,  // the stream ended first, or the thread did
  kLost,        // events were lost during it
  // These three have no duration, and no calls within them.
  kInlined,
  kJumped,     // into a library, which returns in the caller's stead
  kNotProbed,  // the stream has no returns of its function
};

// The stable word of JSON, such as "no_return".
std::string_view Name(Ending ending);

struct Call {
  const CalledFunction* function = nullptr;
  const client::Schema* schema = nullptr;  // of its first event
  uint64_t id = 0;                         // they count from 1
  client::Time time;                       // of its entry, or else of its return
  uint64_t begin_ns = 0;                   // monotonic
  uint64_t end_ns = 0;                     // unless it returned, that of the last event within it
  uint64_t within_ns = 0;                  // spent in the calls that it made
  Ending ending = Ending::kUnfinished;
  bool entered = true;    // false for a return whose entry was not seen
  bool outermost = true;  // no other call of its function is under way on its stack
  bool shown = false;     // for a sink's own use
  FieldTexts arguments;
  FieldTexts results;

  // From `$call`, or zero.
  uint64_t frame = 0;
  uint64_t caller = 0;

  uint32_t pairing = 0;  // equal for the entries and returns that can belong together

  bool is_instant() const { return ending >= Ending::kInlined; }
  uint64_t duration_ns() const { return end_ns - begin_ns; }
  uint64_t self_ns() const { return duration_ns() > within_ns ? duration_ns() - within_ns : 0; }
};

// A thread or a goroutine.
struct CallStack {
  client::Task task;        // as at its last event
  uint64_t goroutine = 0;   // the address of one, or zero
  uint32_t idle_cpu = 0;    // tells apart the kernel's idle threads, which all have the tid 0
  std::vector<Call> calls;  // that are under way, the outermost first
};

// In OnEnter() and OnLeave(), the call is the last of the stack.
class CallSink {
 public:
  virtual ~CallSink() = default;

  // What the call is to keep of the event's fields, but for the one at `skipped`.
  virtual FieldTexts Describe(const client::Event& /*event*/, size_t /*skipped*/) { return {}; }

  // Not for a call whose entry was not seen.
  virtual void OnEnter(CallStack& /*stack*/) {}
  virtual void OnLeave(CallStack& stack) = 0;
};

}  // namespace tracerd::tracectl

// Pairs entries with returns, and so follows the calls of each thread.
//
// With `$call`, an event says where its frame is. A frame that is no deeper than an open call's
// shows that call to be over, unless it has the same return address, which makes it a tail call.
// Without `$call`, a return belongs to the innermost open call of its function.

#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "client/tracectl/calls/call.h"
#include "tracerd/client/recording.h"

namespace tracerd::tracectl {

using FunctionNames = std::set<std::string, std::less<>>;

// The functions whose returns these files hold. Nothing if they cannot be read twice.
std::optional<FunctionNames> ReturningFunctions(const client::Playback& playback);

class CallTracker {
 public:
  // In all threads together. Beyond it, all of them end as if events had been lost.
  static constexpr size_t kMaxOpenCalls = size_t{1} << 18;

  // Where `returning` is known, an entry of another function without `$call` opens no call.
  explicit CallTracker(CallSink& sink, std::optional<FunctionNames> returning = std::nullopt)
      : sink_(sink), returning_(std::move(returning)) {}

  // Ignores an event that is neither an entry nor a return.
  void Take(const client::Event& event);

  // Ends every open call.
  void EndAll(Ending ending);

  // For a quiet moment: stops waiting for events that would have come by now, and visits each stack
  // that has open calls.
  void Settle(client::Time before, const std::function<void(CallStack&)>& visit);

  bool overflowed() const { return overflowed_; }

 private:
  struct Shape {
    const CalledFunction* function = nullptr;
    uint32_t pairing = 0;
    size_t call_field = SIZE_MAX;
    size_t duration_field = SIZE_MAX;
    bool never_returns = false;
  };

  struct Track : CallStack {
    uint64_t last_ns = 0;
    client::Time last_time;
    absl::flat_hash_map<uint32_t, uint32_t> open_by_function;
    // Inlined calls that may precede the entry of the function which holds them.
    std::vector<Call> early;
    // A call has returned together with its tail calls, whose own returns are about to come.
    bool returning = false;
    // The functions of a loop of tail calls. Each reports a return when the loop ends.
    uint64_t loop_frame = 0;
    std::set<uint32_t> in_loop;
    std::tuple<client::CallRole, uint32_t, uint64_t> last_hit;
    const client::Schema* last_schema = nullptr;
  };

  const Shape& ShapeOf(const client::Schema& schema);
  Track& TrackOf(const client::Event& event, uint64_t goroutine, uint64_t frame);
  void Enter(Track& track, Call call);
  void Return(Track& track, Call call);
  void Push(Track& track, Call call);
  void Pop(Track& track, Ending ending);
  void Unwind(Track& track, const Call& call);
  void PushEarly(Track& track);
  void FinishReturning(Track& track);
  void End(Track& track, Ending ending);

  CallSink& sink_;
  const std::optional<FunctionNames> returning_;
  std::deque<CalledFunction> functions_;
  absl::flat_hash_map<std::string, const CalledFunction*> functions_by_name_;
  absl::flat_hash_map<const client::Schema*, Shape> shapes_;
  absl::flat_hash_map<std::string, uint32_t> hosts_;
  // By host, pid, tid, and goroutine or idle CPU.
  absl::node_hash_map<std::tuple<uint32_t, uint32_t, uint32_t, uint64_t>, Track> tracks_;
  size_t sweep_at_ = 0;
  size_t open_calls_ = 0;
  uint64_t last_id_ = 0;
  bool overflowed_ = false;
};

}  // namespace tracerd::tracectl

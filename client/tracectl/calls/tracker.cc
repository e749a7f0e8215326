#include "client/tracectl/calls/tracker.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "client/profile/profile.h"
#include "tracerd/client/stream.h"

namespace tracerd::tracectl {
namespace {

using client::CallRole;

// The members of `$call`, and the values of its last.
enum Member : uint8_t { kFrame, kStack, kCaller, kBy };
enum By : uint8_t { kByCall, kByInlining, kByJump };

constexpr size_t kMostEarly = 64;
constexpr size_t kIdleTracks = 4096;

bool InKernel(const CallStack& stack, uint64_t frame) {
  return stack.goroutine == 0 && static_cast<int64_t>(frame) < 0;
}

// Interrupts, signal handlers and coroutines may run on other stacks, which have no order.
bool OnOneStack(const CallStack& stack, uint64_t a, uint64_t b) {
  constexpr uint64_t kKernelStackSpacing = 32 << 10;
  constexpr uint64_t kUserStackBytes = 8 << 20;
  if (a == 0 || b == 0) return false;
  if (InKernel(stack, a)) return (a ^ b) < kKernelStackSpacing;
  return std::max(a, b) - std::min(a, b) < kUserStackBytes;
}

// A return probe replaces the address with that of a page of its own, and is only used where no
// call is left early.
bool ReturnTogether(const CallStack& stack, const Call& outer, const Call& inner) {
  constexpr uint64_t kPageBytes = 4096;
  return outer.frame == inner.frame &&
         (outer.caller == inner.caller || InKernel(stack, inner.frame) ||
          outer.caller % kPageBytes == 0 || inner.caller % kPageBytes == 0);
}

uint64_t MemberOf(const client::Value& call, Member member) {
  return member < call.size() ? call[member].AsUint().value_or(0) : 0;
}

}  // namespace

std::string_view Name(Ending ending) {
  constexpr std::string_view kNames[] = {"returned", "no_return", "unfinished", "lost",
                                         "inlined",  "jumped",    "not_probed"};
  return kNames[static_cast<size_t>(ending)];
}

std::optional<FunctionNames> ReturningFunctions(const client::Playback& playback) {
  const auto is_plain = [](const std::string& file) {
    std::error_code error;
    return file != "-" && std::filesystem::is_regular_file(file, error);
  };
  if (playback.files.empty() || !std::ranges::all_of(playback.files, is_plain)) return std::nullopt;
  absl::StatusOr<client::Stream> stream = client::Stream::Play(playback);
  FunctionNames names;
  while (stream.ok()) {
    const absl::StatusOr<client::Message> message = stream->Next();
    if (!message.ok()) break;
    if (std::holds_alternative<client::Summary>(*message)) return names;
    const auto* batch = std::get_if<client::Batch>(&*message);
    if (batch == nullptr) continue;
    for (const client::Schema* schema : batch->schemas()) {
      if (schema->call_role == CallRole::kReturn) names.insert(schema->function);
    }
  }
  return std::nullopt;
}

const CallTracker::Shape& CallTracker::ShapeOf(const client::Schema& schema) {
  const auto [entry, is_new] = shapes_.try_emplace(&schema);
  Shape& shape = entry->second;
  if (!is_new) return shape;
  const std::string& name = schema.function.empty() ? schema.probe : schema.function;
  const CalledFunction*& function = functions_by_name_[name];
  if (function == nullptr) {
    functions_.push_back({static_cast<uint32_t>(functions_.size()), name,
                          std::string(profile::WithoutParameters(name))});
    function = &functions_.back();
  }
  shape.function = function;
  // Probes that cover several functions have no name in common.
  shape.pairing = schema.function.empty() ? UINT32_MAX : function->id;
  for (size_t i = 0; i < schema.fields.size(); ++i) {
    const client::Type& type = schema.fields[i].type;
    if (type.kind == client::Kind::kStruct && type.source_name == "$call") shape.call_field = i;
    if (type.display == client::Display::kDuration) shape.duration_field = i;
  }
  shape.never_returns =
      shape.call_field == SIZE_MAX && returning_ && !returning_->contains(schema.function);
  return shape;
}

CallTracker::Track& CallTracker::TrackOf(const client::Event& event, uint64_t goroutine,
                                         uint64_t frame) {
  if (open_calls_ >= kMaxOpenCalls) {
    overflowed_ = true;
    EndAll(Ending::kLost);
  }
  if (tracks_.size() >= sweep_at_) {
    absl::erase_if(tracks_, [](const auto& entry) {
      return entry.second.calls.empty() && entry.second.early.empty();
    });
    sweep_at_ = 2 * tracks_.size() + kIdleTracks;
  }
  const client::Task& task = event.task();
  const uint32_t host =
      task.host.empty() ? 0 : hosts_.try_emplace(task.host, hosts_.size() + 1).first->second;
  const uint32_t idle_cpu = task.tid == 0 ? event.cpu() : 0;
  const auto [entry, is_new] = tracks_.try_emplace(
      std::tuple(host, task.pid, goroutine != 0 ? 0 : task.tid, goroutine + idle_cpu));
  Track& track = entry->second;
  if (!is_new && track.task.tid == task.tid && track.task.comm == task.comm) return track;
  // Another name and another stack: the process has become another program.
  if (goroutine == 0 && frame != 0 && !InKernel(track, frame) && !track.calls.empty() &&
      !OnOneStack(track, track.calls.back().frame, frame)) {
    End(track, Ending::kUnfinished);
  }
  track.task = {.pid = task.pid, .tid = task.tid, .comm = task.comm, .host = task.host};
  track.goroutine = goroutine;
  track.idle_cpu = idle_cpu;
  return track;
}

void CallTracker::Take(const client::Event& event) {
  const client::Schema& schema = event.schema();
  if (schema.call_role != CallRole::kEntry && schema.call_role != CallRole::kReturn) return;
  const Shape& shape = ShapeOf(schema);
  Call call{.function = shape.function,
            .schema = &schema,
            .time = event.time(),
            .begin_ns = event.mono_ns(),
            .end_ns = event.mono_ns(),
            .pairing = shape.pairing};
  uint64_t goroutine = 0;
  if (shape.call_field != SIZE_MAX) {
    const client::Value place = event.field(shape.call_field);
    call.frame = MemberOf(place, kFrame);
    call.caller = MemberOf(place, kCaller);
    goroutine = MemberOf(place, kStack);
    if (MemberOf(place, kBy) == kByInlining) call.ending = Ending::kInlined;
    if (MemberOf(place, kBy) == kByJump) call.ending = Ending::kJumped;
  }
  Track& track = TrackOf(event, goroutine, call.frame);
  // Overlapping globs put two probes on one function.
  const std::tuple hit(schema.call_role, shape.function->id, call.frame);
  if (hit == track.last_hit && &schema != track.last_schema) return;
  track.last_hit = hit;
  track.last_schema = &schema;

  if (schema.call_role == CallRole::kEntry) {
    if (shape.never_returns) call.ending = Ending::kNotProbed;
    call.arguments = sink_.Describe(event, shape.call_field);
    Enter(track, std::move(call));
  } else {
    call.results = sink_.Describe(event, shape.call_field);
    if (shape.duration_field != SIZE_MAX) {
      call.begin_ns -=
          std::min(call.begin_ns, event.field(shape.duration_field).AsUint().value_or(0));
    }
    Return(track, std::move(call));
  }
  track.last_time = event.time();
}

void CallTracker::Push(Track& track, Call call) {
  track.last_ns = std::max(track.last_ns, call.end_ns);
  call.id = ++last_id_;
  call.outermost = track.open_by_function[call.function->id]++ == 0;
  ++open_calls_;
  const Call& pushed = track.calls.emplace_back(std::move(call));
  if (pushed.entered) sink_.OnEnter(track);
  if (pushed.is_instant() || !pushed.entered) Pop(track, pushed.ending);
}

void CallTracker::Pop(Track& track, Ending ending) {
  Call& call = track.calls.back();
  if (call.ending == Ending::kUnfinished) call.ending = ending;
  if (!call.is_instant()) call.end_ns = std::max(call.end_ns, track.last_ns);
  sink_.OnLeave(track);
  const uint64_t spent_ns = call.entered ? call.duration_ns() : 0;
  --track.open_by_function[call.function->id];
  --open_calls_;
  track.calls.pop_back();
  if (!track.calls.empty()) track.calls.back().within_ns += spent_ns;
}

// Ends the calls that `call` cannot be within.
void CallTracker::Unwind(Track& track, const Call& call) {
  while (!track.calls.empty()) {
    const Call& top = track.calls.back();
    if (!OnOneStack(track, top.frame, call.frame) || top.frame > call.frame ||
        (call.entered && ReturnTogether(track, top, call))) {
      break;
    }
    Pop(track, Ending::kNoReturn);
  }
  if (call.frame == 0 || call.is_instant()) return;
  // Tail calls that lead back into a function have one return, which is the last call's.
  for (size_t i = track.calls.size(); i > 0 && track.calls[i - 1].frame == call.frame; --i) {
    if (track.calls[i - 1].function != call.function) continue;
    if (std::exchange(track.loop_frame, call.frame) != call.frame) track.in_loop.clear();
    while (track.calls.size() >= i) {
      track.in_loop.insert(track.calls.back().pairing);
      Pop(track, Ending::kNoReturn);
    }
    break;
  }
}

void CallTracker::PushEarly(Track& track) {
  for (Call& call : track.early) Push(track, std::move(call));
  track.early.clear();
}

void CallTracker::FinishReturning(Track& track) {
  if (!std::exchange(track.returning, false)) return;
  size_t kept = track.calls.size();
  const uint64_t frame = track.calls.back().frame;
  for (size_t i = kept; i > 0 && track.calls[i - 1].frame == frame; --i) {
    if (track.calls[i - 1].ending == Ending::kReturned) kept = i - 1;
  }
  while (track.calls.size() > kept) Pop(track, Ending::kNoReturn);
}

void CallTracker::Enter(Track& track, Call call) {
  FinishReturning(track);
  const bool follows_early = !track.early.empty() && ReturnTogether(track, track.early[0], call);
  if (!follows_early || track.early.size() >= kMostEarly) PushEarly(track);
  Unwind(track, call);
  if (call.ending == Ending::kInlined &&
      (track.calls.empty() || track.calls.back().frame != call.frame)) {
    track.early.push_back(std::move(call));
    return;
  }
  if (call.is_instant()) PushEarly(track);
  // An entry's site may lie on or after that of a function which is inlined at its very start.
  if (!track.early.empty()) {
    call.time = track.early[0].time;
    call.begin_ns = call.end_ns = track.early[0].begin_ns;
  }
  Push(track, std::move(call));
  PushEarly(track);
}

void CallTracker::Return(Track& track, Call call) {
  PushEarly(track);
  if (track.returning && track.calls.back().frame != call.frame) FinishReturning(track);
  const auto is_its_entry = [&](const Call& open) {
    return open.pairing == call.pairing && open.ending != Ending::kReturned &&
           (open.frame == call.frame || open.frame == 0 || call.frame == 0);
  };
  const bool may_be_open = call.pairing == UINT32_MAX || track.open_by_function[call.pairing] != 0;
  const auto found = may_be_open
                         ? std::find_if(track.calls.rbegin(), track.calls.rend(), is_its_entry)
                         : track.calls.rend();
  call.ending = Ending::kReturned;
  if (found == track.calls.rend()) {
    if (call.frame == track.loop_frame && track.in_loop.erase(call.pairing) != 0) return;
    FinishReturning(track);
    call.entered = false;
    Unwind(track, call);
    return Push(track, std::move(call));
  }
  const size_t depth = track.calls.rend() - found;
  found->ending = Ending::kReturned;
  found->results = std::move(call.results);
  while (track.calls.size() > depth &&
         (call.frame == 0 || track.calls.back().frame != call.frame)) {
    Pop(track, Ending::kNoReturn);
  }
  track.last_ns = std::max(track.last_ns, call.end_ns);
  // The probes of a function and of its tail calls fire at one instruction, in any order.
  track.returning = track.calls.size() > depth;
  while (!track.calls.empty() && track.calls.back().ending == Ending::kReturned) {
    Pop(track, Ending::kReturned);
  }
  for (size_t i = track.calls.size(); i > 0 && track.calls[i - 1].frame == call.frame; --i) {
    if (call.frame == 0) break;
    track.returning |= track.calls[i - 1].ending == Ending::kReturned;
  }
}

void CallTracker::End(Track& track, Ending ending) {
  FinishReturning(track);
  PushEarly(track);
  while (!track.calls.empty()) Pop(track, ending);
  track.last_schema = nullptr;
  track.last_hit = {};
}

void CallTracker::EndAll(Ending ending) {
  std::vector<Track*> tracks;
  tracks.reserve(tracks_.size());
  for (auto& [key, track] : tracks_) tracks.push_back(&track);
  std::ranges::sort(tracks, {}, &Track::last_ns);
  for (Track* track : tracks) End(*track, ending);
  tracks_.clear();
}

void CallTracker::Settle(client::Time before, const std::function<void(CallStack&)>& visit) {
  for (auto& [key, track] : tracks_) {
    if (track.last_time <= before) {
      FinishReturning(track);
      PushEarly(track);
    }
    if (!track.calls.empty()) visit(track);
  }
}

}  // namespace tracerd::tracectl

#include "client/tracectl/exports/perfetto.h"

#include <fmt/format.h>

#include <optional>
#include <string>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "client/tracectl/analysis.h"
#include "client/tracectl/calls/tracker.h"
#include "client/tracectl/exports/frame_text.h"
#include "client/tracectl/exports/message.h"
#include "client/tracectl/output/field_format.h"
#include "client/tracectl/output/stream_records.h"

namespace tracerd::tracectl {
namespace {

using client::Kind;

// Field numbers and values of perfetto.protos.
constexpr uint32_t kTracePacket = 1;
namespace packet {
constexpr uint32_t kClockSnapshot = 6, kTimestamp = 8, kSequence = 10, kTrackEvent = 11,
                   kTrackDescriptor = 60;
}  // namespace packet
namespace snapshot {
constexpr uint32_t kClocks = 1, kClockId = 1, kClockTime = 2;
constexpr uint32_t kRealtime = 1, kMonotonic = 3, kBoottime = 6;
}  // namespace snapshot
namespace track {
constexpr uint32_t kUuid = 1, kName = 2, kProcess = 3, kThread = 4, kParent = 5;
constexpr uint32_t kPid = 1, kTid = 2, kThreadName = 5, kProcessName = 6;
}  // namespace track
namespace slice {
constexpr uint32_t kAnnotations = 4, kType = 9, kTrack = 11, kName = 23;
constexpr uint32_t kBegin = 1, kEnd = 2, kInstant = 3;
}  // namespace slice
namespace note {
constexpr uint32_t kBool = 2, kUint = 3, kInt = 4, kDouble = 5, kString = 6, kPointer = 7,
                   kName = 10, kMembers = 11, kElements = 12;
}  // namespace note

constexpr uint64_t kStreamTrack = 1;
constexpr size_t kMostTracks = size_t{1} << 20;  // that are remembered; others are described again

ProtoMessage Named(std::string_view name) { return ProtoMessage().Text(note::kName, name); }

ProtoMessage WithValue(ProtoMessage annotation, const client::Value& value) {
  if (const auto reason = MissingAsAWhole(value); reason != client::MissingReason::kNone) {
    return annotation.Text(note::kString, fmt::format("<missing:{}>", Name(reason)));
  }
  if (const auto name = value.AsName()) return annotation.Text(note::kString, *name);
  const char* cut = value.truncated() ? "..." : "";
  switch (const Kind kind = value.type().kind) {
    case Kind::kInt:
    case Kind::kEnum:
      return annotation.Number(note::kInt, value.bits());
    case Kind::kUint:
      return annotation.Number(note::kUint, value.bits());
    case Kind::kBool:
      return annotation.Number(note::kBool, value.bits() != 0 ? 1 : 0);
    case Kind::kPointer:
      return annotation.Number(note::kPointer, value.bits());
    case Kind::kFloat:
      return annotation.Double(note::kDouble, value.AsDouble().value_or(0));
    case Kind::kString:
      return annotation.Text(note::kString, std::string(value.bytes()) + cut);
    case Kind::kBytes: {
      TextBuffer hex;
      hex.AppendHexBytes(value.bytes());
      return annotation.Text(note::kString, std::string(hex.view()) + cut);
    }
    default:
      for (size_t i = 0; i < value.size(); ++i) {
        const bool named = kind == Kind::kStruct;
        annotation.Add(
            named ? note::kMembers : note::kElements,
            WithValue(named ? Named(value.type().members[i].name) : ProtoMessage(), value[i]));
      }
      if (value.truncated())
        annotation.Add(note::kElements, ProtoMessage().Text(note::kString, cut));
      return annotation;
  }
}

class PerfettoWriter : public Analysis, CallSink {
 public:
  PerfettoWriter(Output& output, const client::Playback& playback)
      : Analysis(output, false), tracker_(*this, ReturningFunctions(playback)) {}

  absl::Status Take(const client::Message& message) override {
    if (const auto* lost = std::get_if<client::Lost>(&message)) Mark("lost", Sentence(*lost));
    if (const auto* gap = std::get_if<client::Gap>(&message)) Mark("gap", Sentence(*gap));
    if (const auto* notice = std::get_if<client::Notice>(&message))
      Mark("notice", Sentence(*notice));
    return Analysis::Take(message);
  }

 private:
  absl::Status OnBatch(const client::Batch& batch) override {
    for (const client::Event& event : batch) {
      if (last_ns_ == 0) SetClocks(event);
      last_ns_ = event.mono_ns();
      if (event.schema().call_role != client::CallRole::kNone) {
        tracker_.Take(event);
      } else {
        Emit(slice::kInstant, event.mono_ns(), TrackOf(event.task(), 0, event.cpu()), event.probe(),
             Describe(event, SIZE_MAX).values);
      }
    }
    return Flush();
  }

  absl::Status OnLoss() override {
    tracker_.EndAll(Ending::kLost);
    return absl::OkStatus();
  }

  absl::Status Finish(const client::Summary& summary) override {
    tracker_.EndAll(Ending::kUnfinished);
    if (!summary.complete) Mark("incomplete", Sentence(summary));
    return Flush();
  }

  // As annotations of a TrackEvent.
  FieldTexts Describe(const client::Event& event, size_t skipped) override {
    ProtoMessage fields;
    for (size_t i = 0; i < event.schema().fields.size(); ++i) {
      if (i == skipped) continue;
      fields.Add(slice::kAnnotations,
                 WithValue(Named(event.schema().fields[i].name), event.field(i)));
    }
    if (event.stack() != nullptr) {
      ProtoMessage stack = Named("$stack");
      for (const std::string& text : FrameTexts(*event.stack())) {
        stack.Add(note::kElements, ProtoMessage().Text(note::kString, text));
      }
      fields.Add(slice::kAnnotations, stack);
    }
    return {fields.bytes()};
  }

  void OnEnter(CallStack& stack) override {
    const Call& call = stack.calls.back();
    Emit(call.is_instant() ? slice::kInstant : slice::kBegin, call.begin_ns, TrackOf(stack),
         call.function->name, call.arguments.values);
  }

  void OnLeave(CallStack& stack) override {
    const Call& call = stack.calls.back();
    if (call.is_instant()) return;
    const uint64_t track = TrackOf(stack);
    // A return with `$duration` is a slice by itself.
    const bool spans = call.entered || call.duration_ns() != 0;
    if (spans && !call.entered) Emit(slice::kBegin, call.begin_ns, track, call.function->name, "");
    ProtoMessage fields = ProtoMessage().Merge(call.results.values);
    if (!spans || call.ending != Ending::kReturned) {
      fields.Add(slice::kAnnotations,
                 Named("$end").Text(note::kString, spans ? Name(call.ending) : "entry_not_seen"));
    }
    Emit(spans ? slice::kEnd : slice::kInstant, call.end_ns, track,
         spans ? "" : call.function->name, fields.bytes());
  }

  // Perfetto's own clock is the time since boot, so that is set to the events' monotonic one.
  void SetClocks(const client::Event& event) {
    ProtoMessage clocks;
    const auto add = [&](uint32_t id, uint64_t ns) {
      clocks.Add(snapshot::kClocks,
                 ProtoMessage().Number(snapshot::kClockId, id).Number(snapshot::kClockTime, ns));
    };
    add(snapshot::kBoottime, event.mono_ns());
    add(snapshot::kMonotonic, event.mono_ns());
    add(snapshot::kRealtime, event.time().time_since_epoch().count());
    AddPacket(ProtoMessage().Add(packet::kClockSnapshot, clocks));
  }

  uint64_t TrackOf(const CallStack& stack) {
    return TrackOf(stack.task, stack.goroutine, stack.idle_cpu);
  }

  // Describes the track if it is new, or its thread has another name.
  uint64_t TrackOf(const client::Task& task, uint64_t goroutine, uint32_t cpu) {
    constexpr uint64_t kOfProcess = uint64_t{1} << 62, kOfOther = uint64_t{1} << 63;
    constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
    const bool is_thread = goroutine == 0 && task.tid != 0;
    const uint64_t uuid = is_thread
                              ? uint64_t{task.pid} << 32 | task.tid
                              : kOfOther | ((goroutine != 0 ? goroutine : cpu) * kOdd + task.pid);
    if (names_.size() >= kMostTracks) names_.clear();
    const auto [known, is_new] = names_.try_emplace(uuid);
    if (!is_new && known->second == task.comm) return uuid;
    known->second = task.comm;
    const auto describe = [&](uint64_t id, ProtoMessage descriptor) {
      AddPacket(ProtoMessage().Add(packet::kTrackDescriptor, descriptor.Number(track::kUuid, id)));
    };
    const uint64_t process = kOfProcess | task.pid;
    ProtoMessage ids = ProtoMessage().Number(track::kPid, task.pid);
    if (task.pid != 0 && (names_.try_emplace(process).second || task.pid == task.tid)) {
      describe(process, ProtoMessage().Add(track::kProcess,
                                           ProtoMessage(ids).Text(track::kProcessName, task.comm)));
    }
    if (is_thread) {
      ids.Number(track::kTid, task.tid).Text(track::kThreadName, task.comm);
      describe(uuid, ProtoMessage().Add(track::kThread, ids));
    } else if (goroutine != 0) {
      describe(uuid, ProtoMessage()
                         .Number(track::kParent, process)
                         .Text(track::kName, fmt::format("goroutine {:#x}", goroutine)));
    } else {
      describe(uuid, ProtoMessage().Text(track::kName, fmt::format("idle/{}", cpu)));
    }
    return uuid;
  }

  // On a track of the stream's own, after the latest event.
  void Mark(std::string_view name, const std::string& sentence) {
    if (!std::exchange(has_marks_, true)) {
      AddPacket(ProtoMessage().Add(
          packet::kTrackDescriptor,
          ProtoMessage().Number(track::kUuid, kStreamTrack).Text(track::kName, "tracerd")));
    }
    const ProtoMessage fields =
        ProtoMessage().Add(slice::kAnnotations, Named("message").Text(note::kString, sentence));
    marks_.emplace_back(name, fields.bytes());
    if (last_ns_ != 0) EmitMarks(last_ns_);
  }

  void EmitMarks(uint64_t ns) {
    for (const auto& [name, fields] : std::exchange(marks_, {})) {
      Emit(slice::kInstant, ns, kStreamTrack, name, fields);
    }
  }

  void Emit(uint32_t type, uint64_t ns, uint64_t track, std::string_view name,
            std::string_view fields) {
    if (!marks_.empty()) EmitMarks(ns);
    ProtoMessage event;
    event.Number(slice::kType, type).Number(slice::kTrack, track).Merge(fields);
    if (!name.empty()) event.Text(slice::kName, name);
    AddPacket(ProtoMessage().Number(packet::kTimestamp, ns).Add(packet::kTrackEvent, event));
  }

  void AddPacket(ProtoMessage content) {
    trace_.Add(kTracePacket, content.Number(packet::kSequence, 1));
  }

  absl::Status Flush() {
    EmitMarks(last_ns_);
    absl::Status status = output().Write(trace_.bytes());
    trace_.Clear();
    return status;
  }

  CallTracker tracker_;
  ProtoMessage trace_;
  absl::flat_hash_map<uint64_t, std::string> names_;  // by track
  uint64_t last_ns_ = 0;
  bool has_marks_ = false;
  std::vector<std::pair<std::string, std::string>> marks_;  // that wait for the first event's time
};

}  // namespace

std::unique_ptr<StreamConsumer> MakePerfettoWriter(Output& output,
                                                   const client::Playback& playback) {
  return std::make_unique<PerfettoWriter>(output, playback);
}

}  // namespace tracerd::tracectl

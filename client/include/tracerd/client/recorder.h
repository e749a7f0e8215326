// Recorders, which keep recent events with no client attached, and the snapshots that they save.

#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tracerd/client/probe.h"
#include "tracerd/client/subscription.h"
#include "tracerd/client/time.h"

namespace tracerd::client {

// Saves a snapshot when one of a recorder's events satisfies a condition.
struct Trigger {
  std::string condition;  // a filter, such as "$duration > 100ms"; empty for any event
  std::string event;      // a glob over the events to test; empty for all
  std::optional<std::chrono::nanoseconds> after;     // how long to record on before saving; 2 s
  std::optional<std::chrono::nanoseconds> cooldown;  // before it can fire again; 1 minute
};

// Whatever is zero or unset has the daemon's default.
struct RecorderSpec {
  std::string name;
  Subscription subscription;
  std::optional<std::chrono::nanoseconds> keep;  // unset for as much as `keep_bytes` holds
  uint64_t keep_bytes = 0;                       // of compressed history, in memory
  std::vector<Trigger> triggers;
  uint64_t quota_bytes = 0;   // on disk for its snapshots, and as much again for its segments
  bool continuous = false;    // also write every event to disk, in segments
  uint64_t rotate_bytes = 0;  // the size of a segment
};

enum class RecorderState : uint8_t {
  kRecording = 1,
  kWaiting,  // it cannot subscribe yet, and keeps trying
  kEnded,    // its history can still be read
};

struct Recorder {
  RecorderSpec spec;  // with the defaults filled in
  RecorderState state{};
  std::string state_reason;  // why it waits or has ended, or what last went wrong on disk
  Lifetime lifetime{};
  std::string creator;
  std::string declared_in;  // a configuration file
  std::vector<std::string> events;
  Summary totals;  // since the daemon started
  uint64_t kept_events = 0;
  uint64_t kept_bytes = 0;
  std::optional<Time> oldest_time;  // where its history begins
  uint64_t lost_on_disk = 0;        // events that its segments lack
  std::string owner;                // who may replace and remove it, besides an admin
};

struct AddedRecorder {
  Recorder recorder;
  Change change = Change::kNone;
};

enum class SnapshotKind : uint8_t {
  kNone,  // a client's own recording
  kRequested,
  kTriggered,
  kSegment,  // a part of a continuous recording
};

// The event that fired a trigger.
struct Firing {
  std::string condition;
  std::string probe;
  Time time;
  uint64_t mono_ns = 0;
  uint32_t pid = 0;
  uint32_t tid = 0;
};

// A recording on the daemon's disk.
struct Snapshot {
  std::string id;
  std::string recorder;
  SnapshotKind kind{};
  Time create_time;
  uint64_t size_bytes = 0;
  std::string path;                     // on the daemon's machine
  std::optional<uint64_t> event_count;  // unset for a segment
  std::optional<Firing> firing;
};

// The stable lower-case words of tracectl's JSON, such as "recording" and "triggered".
std::string_view Name(RecorderState state);
std::string_view Name(SnapshotKind kind);

}  // namespace tracerd::client

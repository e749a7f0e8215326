// What to ask of a stream, and the messages that it holds besides events.

#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "tracerd/client/aggregate.h"
#include "tracerd/client/counts.h"
#include "tracerd/client/probe.h"
#include "tracerd/client/stack.h"
#include "tracerd/client/time.h"

namespace tracerd::client {

// Whose events to stream. With nothing set, that is the whole machine.
//
// Values of one selector add up, as do `pids` with `tids`, and `cgroups` with `units`, `containers`
// and `pods`. `users` and `cpus` narrow the others. Processes and cgroups cannot be combined.
struct Target {
  std::vector<uint32_t> pids;  // with all their threads and descendants
  std::vector<uint32_t> tids;
  bool no_children = false;        // leave out the descendants of `pids`
  bool start_at_exec = false;      // begin at the next exec of `pids`, which the caller holds
  std::vector<std::string> users;  // by name or number
  std::vector<uint32_t> cpus;
  std::vector<std::string> cgroups;     // paths or globs, matched again as cgroups come and go
  std::vector<std::string> units;       // of systemd, or globs
  std::vector<std::string> containers;  // ids, names, or globs over names
  std::vector<std::string> pods;        // of Kubernetes, as NAMESPACE/GLOB
  bool wait = false;                    // accept one of those four that does not exist yet
};

// How much a stream may cost the programs that it traces.
struct Budget {
  std::optional<double> cpu_share;  // 1 is a whole CPU; unset for no limit
};

// A member of Task that is filled only when asked for.
enum class Detail : uint8_t {
  kPpid = 1,
  kUid,
  kExe,
  kCmdline,
  kAncestors,
  kUnit,
  kContainer,
  kPod
};

struct Subscription {
  // Probes, tracepoints, or globs over them. Only a glob with ':' matches tracepoints.
  std::vector<std::string> events;
  // Events if they name one, and otherwise specs of probes that are private to the stream.
  std::vector<std::string> events_or_specs;
  Scope scope;  // of those specs
  Target target;
  std::string filter;  // such as: size > 4096 && comm ~ "nginx*"
  std::vector<Detail> details;
  StackMode stack = StackMode::kNone;
  uint32_t stack_bytes = 0;  // of a user stack that are copied to be unwound; 0 for the default
  uint64_t count = 0;        // end after so many events; 0 for no limit
  std::optional<std::chrono::nanoseconds> duration;  // end so long after the stream is ready
  uint64_t queue_bytes = 0;      // that may wait in the daemon; 0 for its default
  std::optional<Budget> budget;  // unset for the daemon's default
  // Read this recorder's events instead. `events` then selects among them.
  std::string recorder;
  std::optional<std::chrono::nanoseconds> since;  // begin this far back in its history
  std::optional<Sampling> sampling;
  std::optional<Counting> counting;
  std::optional<Aggregation> aggregation;
};

enum class LossStage : uint8_t {
  kRing = 1,  // the kernel found a CPU's ring full
  kQueue,     // this subscriber read too slowly
  kDecode,    // the record did not match its format
  kDisk,      // a recording could not be written, or is damaged
  kNetwork,   // sent on a connection that broke, and no longer kept when the stream was resumed
};

// Hits that this subscriber will not get.
struct Lost {
  Time time;
  uint64_t count = 0;
  LossStage stage{};
  std::string host;  // if it is remote
};

// Time during which a probe saw nothing because it was not armed. Sent when it opens and closes.
struct Gap {
  std::string probe;  // empty for all of them
  Time from;
  std::optional<Time> to;  // unset while it is open
  std::string reason;      // a stable word, such as "file_changed"
  std::string host;        // if it is remote
};

struct Notice {
  Time time;
  std::string code;   // a stable word, such as "resolved_again"
  std::string probe;  // may be empty
  std::string message;
  std::string host;  // if it is remote
};

// Sent after a second without any other message: the stream is quiet, not stuck.
struct Heartbeat {
  Time time;
};

enum class EndReason : uint8_t {
  kNone,
  kCount,
  kDuration,
  kTargetExited,
  kCancelled,
  kProbesRemoved,
  kShutdown,
  kRecorderRemoved,
  kAccessWithdrawn,
};

// A subscriber's account. Hits = delivered + filtered + lost.
struct Summary {
  uint64_t delivered = 0;
  uint64_t filtered = 0;
  uint64_t undecided = 0;  // the part of `filtered` that was dropped because a field was missing
  uint64_t lost = 0;
  bool complete = false;  // no loss, no gap and no miss
  EndReason end_reason = EndReason::kNone;
  uint64_t missed = 0;     // hits by any process that the kernel could not handle; beside the sum
  uint64_t late = 0;       // events delivered after a later one
  uint64_t throttled = 0;  // times that the kernel paused sampling; beside the sum
  std::string host;        // if it is remote
  uint64_t stacks_dropped = 0;  // events delivered with StackCut::kDropped
  uint64_t stacks_cut = 0;      // and with any other cut
  // Why a remote host was given up. The counts are then of what had come.
  absl::Status failure;
  std::vector<Summary> hosts;  // the parts of a merged stream; `failure` is the first of theirs
};

// The stable lower-case words of tracectl's JSON, such as "ppid", "ring" and "target_exited".
std::string_view Name(Detail detail);
std::string_view Name(LossStage stage);
std::string_view Name(EndReason reason);

}  // namespace tracerd::client

// Probes, and what can be probed.

#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tracerd/client/schema.h"
#include "tracerd/client/time.h"

namespace tracerd::client {

// Where to look for the place that a spec names. With nothing set, that is the running kernel.
// The daemon opens the files, so paths are absolute.
struct Scope {
  std::string file;            // a program or library, or a short name such as "libc"
  std::vector<uint32_t> pids;  // look in these processes' mount namespaces, programs and libraries
  std::string program;         // one that is about to start, searched like `pids`
  std::string vmlinux;         // the kernel's debug file; by default found by build id
  std::string module;          // a kernel module's name or file
  bool no_inlines = false;     // leave out the inlined copies of a function
  std::vector<std::string> library_path;  // folders that `program` searches first for libraries
  std::vector<std::string> source_dirs;   // folders under which to look for source files
};

enum class EventKind : uint8_t {
  kKprobe = 1,
  kKretprobe,
  kUprobe,
  kUretprobe,
  kTracepoint,
  kHardware,
  kSoftware,
  kCache,
  kPmu,
  kBreakpoint
};

enum class ProbeState : uint8_t {
  kIdle = 1,  // nobody streams it, so it costs nothing
  kArmed,
  kStale,      // its file changed, and its spec does not resolve in the new one
  kWaiting,    // it has not resolved yet, as when its file does not exist
  kThrottled,  // a stream is over its budget, and arms it only in turns
};

// How long a probe or a recorder lasts, unless it is removed or expires.
enum class Lifetime : uint8_t {
  kTransient = 1,  // until the daemon stops
  kPersistent,     // across restarts and reboots
  kConfigured,     // while a configuration file declares it
};

// What tracing takes from the traced programs, averaged over the last few seconds.
struct Load {
  double hits_per_second = 0;  // filtered and lost ones included
  double cpu_share = 0;        // an estimate; 1 is a whole CPU
};

// One instruction on which a probe sits.
struct Site {
  std::string location;      // such as "parse+0x1c"
  uint64_t address = 0;      // at link time
  uint64_t file_offset = 0;  // zero in the kernel
  std::string source_file;   // empty if not known
  uint32_t line = 0;
  std::string source_text;  // empty if the source is not at hand
  bool inlined = false;
  std::string role;                                  // such as "entry", in a return probe
  std::map<std::string, MissingReason> unavailable;  // fields that are missing at every hit
  bool cheap = false;             // the kernel emulates the instruction; never in the kernel itself
  uint64_t missed_semaphore = 0;  // the address of one that the kernel misses in new processes
};

// A copy of the code on which no probe could be placed.
struct UncoveredSite {
  std::string location;
  std::string reason;
};

struct Probe {
  std::string name;
  std::string spec;
  EventKind kind{};
  std::string file;  // empty for the kernel
  std::string build_id;
  std::vector<Field> fields;
  std::vector<Site> sites;
  std::vector<UncoveredSite> uncovered;
  ProbeState state{};
  std::string state_reason;
  uint32_t stream_count = 0;
  std::string creator;
  Time create_time;
  std::vector<std::string> notes;  // for its author, such as which file a search chose
  Lifetime lifetime{};
  std::optional<Time> expire_time;
  Load load;                // in all its streams together
  std::string declared_in;  // a configuration file
  std::string owner;        // who may replace and remove it, besides an admin
};

struct AddOptions {
  bool replace = false;  // replace different probes of the same names; their streams stay open
  bool dry_run = false;  // resolve the specs and change nothing
  bool persist = false;  // keep them across restarts; their file need not exist yet
  std::optional<std::chrono::nanoseconds> ttl;  // remove them after this long
};

enum class Change : uint8_t { kNone /* a dry run */, kAdded, kUnchanged, kReplaced, kUpdated };

struct AddedProbe {
  Probe probe;
  Change change = Change::kNone;
};

struct RemoveOptions {
  bool force = false;      // also remove probes that are being streamed
  bool if_exists = false;  // accept a glob that matches nothing
};

// A probe, a tracepoint or a counter event.
struct EventInfo {
  std::string name;
  EventKind kind{};
  std::vector<Field> fields;
  std::string not_supported;  // why this machine cannot count it; empty if it can
  std::string description;    // of a counter event
};

// The stable lower-case words of tracectl's JSON, such as "uprobe", "armed" and "unchanged".
std::string_view Name(EventKind kind);
std::string_view Name(ProbeState state);
std::string_view Name(Lifetime lifetime);
std::string_view Name(Change change);

}  // namespace tracerd::client

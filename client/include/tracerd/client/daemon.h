// What a daemon says about itself and its subscribers.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tracerd/client/subscription.h"
#include "tracerd/client/time.h"

namespace tracerd::client {

// Something that the daemon tried on this kernel.
struct Feature {
  std::string name;  // a stable word, such as "kprobes"
  bool available = false;
  std::string detail;  // why not, or how it is used
};

struct DaemonStatus {
  std::string version;
  uint32_t pid = 0;
  Time start_time;
  std::string kernel_release;
  std::string tracefs_group;
  std::vector<Feature> features;
  std::vector<uint32_t> online_cpus;
  uint64_t ring_bytes = 0;  // for each CPU
  uint32_t probe_count = 0;
  uint32_t stream_count = 0;
  uint32_t drain_threads = 0;
  std::vector<std::string> activities;  // long work in progress, as sentences for people
  std::string identity;            // the caller's, such as "user:alice" or "certificate:dashboard"
  std::vector<std::string> roles;  // the caller's
  std::string listen_address;      // where it serves TLS, if it does
  std::string machine;             // its name
};

// An open stream, of any client.
struct StreamInfo {
  uint64_t id = 0;
  std::string user;  // the login user, which sudo does not change
  uint32_t client_pid = 0;
  Time start_time;
  std::vector<std::string> events;
  Target target;
  std::string filter;
  bool filter_in_kernel = false;
  Summary totals;  // so far
  uint64_t queued_bytes = 0;
  Load load;
  Budget budget;                       // in force
  std::vector<std::string> throttled;  // the events that are armed only in turns
  std::string recorder;                // that it feeds or reads
  std::string owner;                   // the subscriber's identity
  bool detached = false;               // its call has broken off, and it is kept to be resumed
  std::string metric;                  // that it feeds
};

// What a reload did. An entry is a kind and a name, such as "probe slow_read".
struct Reloaded {
  std::vector<std::string> added;
  std::vector<std::string> changed;
  std::vector<std::string> removed;
  std::vector<std::string> notes;  // sentences for people
};

}  // namespace tracerd::client

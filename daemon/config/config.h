// The configuration: tracerd.toml, and the files of probes.d beside it.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/access/policy.h"
#include "daemon/metrics/metrics.h"
#include "daemon/probes/registry.h"
#include "daemon/recorders/recorders.h"

namespace tracerd::config {

inline constexpr char kDefaultPath[] = "/etc/tracerd/tracerd.toml";

// What is not set has its default.
struct Settings {
  std::optional<uint64_t> ring_bytes;
  std::optional<bool> bounded_strings;
  std::optional<std::string> log_level;
  std::optional<double> budget;
  std::optional<double> total_budget;
  std::optional<std::string> listen;
  std::optional<std::string> tls_dir;  // Load() always sets it
  std::optional<uint64_t> keepalive_ns;
};

struct Config {
  Settings settings;
  access::Policy access;
  std::vector<probes::Declaration> probes;
  std::vector<recorders::Declaration> recorders;
  std::vector<metrics::Declaration> metrics;
  std::vector<std::string> files;  // that were read
};

// Where the configuration comes from.
struct Source {
  std::optional<std::string> path;  // unset for the default, which need not exist
  Settings flags;                   // these win over the files
};

const std::vector<std::string>& LogLevels();

absl::Status CheckRingBytes(uint64_t bytes);
absl::Status CheckListenAddress(const std::string& address);

// Checks all that needs neither the kernel nor the files to be probed.
absl::StatusOr<Config> Load(const Source& source);

}  // namespace tracerd::config

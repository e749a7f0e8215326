// `tracectl serve`, from its settings to its exit status.

#pragma once

#include <string>
#include <vector>

#include "client/serve/listener.h"
#include "client/serve/otlp_export.h"
#include "client/tracectl/options.h"

namespace tracerd::serve {

struct Settings {
  Authority address{"127.0.0.1", 7480};
  std::string token_file;
  bool metrics_only = false;
  bool public_metrics = false;
  bool allow_probes = false;
  std::vector<std::string> host_globs;
  std::vector<std::string> origins;
  std::string tls_cert_file;
  std::string tls_key_file;
  OtlpSettings otlp;
  // The events to export. Its file and its pids are also where the page starts.
  tracectl::StreamSettings stream;
};

// Runs until SIGINT or SIGTERM. Call it before any thread exists.
absl::StatusOr<int> Serve(const tracectl::Invocation& invocation, const Settings& settings);

}  // namespace tracerd::serve

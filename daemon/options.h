// The daemon's command line.

#pragma once

#include <optional>
#include <string>
#include <variant>

#include "daemon/config/config.h"

namespace tracerd {

struct Options {
  std::string socket = "/run/tracerd/tracerd.sock";
  std::string state_dir = "/var/lib/tracerd";
  config::Source config;
  bool check_config = false;
  std::optional<int> private_fd;
};

// Gives an exit status instead once it has printed help or an error.
std::variant<Options, int> ParseOptions(int argc, char** argv);

}  // namespace tracerd

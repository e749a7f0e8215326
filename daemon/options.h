// The daemon's command line.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

namespace tracerd {

struct Options {
  std::string socket = "/run/tracerd/tracerd.sock";
  std::string state_dir = "/var/lib/tracerd";
  uint64_t ring_bytes = 0;
  bool bounded_strings = false;
  std::string log_level = "info";
  std::optional<int> private_fd;
};

// Gives an exit status instead once it has printed help or an error.
std::variant<Options, int> ParseOptions(int argc, char** argv);

}  // namespace tracerd

// Which system calls to show, as a filter, so that the daemon sends no others and counts them.

#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/status.h"

namespace tracerd::tracectl {

struct CallSelection {
  // Names, globs over them, and classes, in lists with commas. A '!' before one leaves it out.
  std::vector<std::string> words;
  std::vector<std::string> errors;  // names, numbers or "any", each of which may have a '!'
  std::vector<std::string> paths;   // globs
  std::optional<std::chrono::nanoseconds> slower_than;
};

struct CallFilter {
  std::string text;      // empty for all calls
  bool signals = false;  // whether to show them too
};

absl::StatusOr<CallFilter> MakeCallFilter(const CallSelection& selection);

// The calls' names, and the classes' with a '%' before them.
std::vector<std::string> CallWords();

}  // namespace tracerd::tracectl

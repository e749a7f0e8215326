// Reads tracectl's arguments. This is the only user of CLI11, which is slow to compile.

#pragma once

#include <span>
#include <string>
#include <vector>

#include "client/tracectl/verb.h"

namespace tracerd::tracectl {

struct CommandLine {
  const Verb* verb = nullptr;  // null if there is only `text` to print
  Invocation invocation;
  std::string text;  // help, or the version
};

// With what the environment says.
Invocation NewInvocation();

// These may come before the verb or after it.
std::vector<Option> CommonOptions(Invocation& invocation, bool& help);

// Such as "tracectl vars [OPTIONS] PLACE".
std::string UsageOf(const Verb& verb);

// `arguments` is without the program's name. Calls the setters of the chosen verb's options.
absl::StatusOr<CommandLine> ParseCommandLine(std::vector<std::string> arguments,
                                             std::span<const Verb> verbs);

}  // namespace tracerd::tracectl

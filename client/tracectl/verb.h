// A verb of tracectl as data: its options, its help, and the function that carries it out.

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lib/base/status.h"
#include "tracerd/client/remote.h"

namespace tracerd::tracectl {

inline constexpr int kExitTimedOut = 124;
inline constexpr int kExitFailure = 125;

struct Invocation;

struct Option {
  std::string names;       // such as "-p,--pid"
  std::string value_name;  // empty for a flag, and in brackets if the value may be left out
  std::string help;
  std::function<absl::Status(const std::string& value)> set;
  bool repeats = false;
  // For what depends on other options. It runs once all are set, given or not, and may be null.
  std::function<absl::Status(const Invocation&)> finish;
};

inline Option Flag(std::string names, std::string help, bool& flag) {
  return {std::move(names), "", std::move(help), [&flag](const std::string&) {
            flag = true;
            return absl::OkStatus();
          }};
}

// An empty value is most often an unset shell variable, which must not widen a trace.
inline absl::Status EmptyValue() { return InvalidArgument("USAGE", "its value is empty"); }

// What every verb is given.
struct Invocation {
  std::optional<std::string> socket;  // from --socket or the environment
  std::vector<std::string> hosts;     // if there are any, the socket is not used
  client::Remote remote;              // how to reach them
  std::string format = "text";        // or "json", or one of Verb::formats
  bool json = false;
  std::vector<std::string> words;    // the arguments that are not options
  std::vector<std::string> command;  // what follows "--"
};

// What a shell offers for a verb's words.
enum class Completes : uint8_t {
  kNothing,
  kEvents,
  kPlaces,
  kSpecs,
  kSpecsOrEvents,
  kNameThenSpecsOrEvents,
  kProbes,
  kRecorders,
  kMetrics,
  kSnapshots,
  kStreams,
  kRecordedEvents,
};

struct Words {
  static constexpr size_t kAny = SIZE_MAX;

  std::string usage;  // such as "SPEC..."
  size_t least = 0;
  size_t most = 0;
  Completes completes = Completes::kNothing;
};

struct Verb {
  std::string name;
  std::string summary;
  Words words;
  bool takes_command = false;
  std::vector<std::string> formats;  // for -o, besides text and json
  // They store into state that `run` owns.
  std::vector<Option> options;
  std::string notes;  // the end of its help, with examples
  // Gives the exit status.
  std::function<absl::StatusOr<int>(const Invocation&)> run;
};

inline std::vector<Option> operator+(std::vector<Option> first, const std::vector<Option>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace tracerd::tracectl

// The groups of options that several verbs share.

#pragma once

#include <string>
#include <vector>

#include "client/tracectl/verb.h"
#include "tracerd/client/client.h"
#include "tracerd/client/recording.h"
#include "tracerd/client/subscription.h"

namespace tracerd::tracectl {

// -x, -k and -m. `target` may be null.
std::vector<Option> FileOptions(client::Scope& scope, const client::Target* target = nullptr);

// Those, and -p as the place to look for the file.
std::vector<Option> ScopeOptions(client::Scope& scope);

Option NoInlinesOption(client::Scope& scope);

struct StreamSettings {
  client::Subscription subscription;
  bool whole_machine = false;
  client::Playback playback;  // is read instead, if it has files
  std::string output_path;
  bool writes_recording = false;  // to that path, which leaves JSON on standard output
  bool quote_int64 = false;
  std::string record_path;  // where the events are saved as well
  // These two may be null. The first completes the request with what the first daemon knows. The
  // second rewords a refusal.
  std::function<absl::Status(const client::Client&, client::Subscription&)> prepare;
  std::function<absl::Status(const absl::Status&)> explain;
};

// Whose events, which of them, for how long, and at what cost.
std::vector<Option> StreamOptions(StreamSettings& settings);

// Those, and where to look for the places of specs.
std::vector<Option> TraceOptions(StreamSettings& settings);

// Leaves out those of `options` that are named, as by "--filter".
std::vector<Option> Without(std::vector<Option> options, const std::vector<std::string>& names);

// The names of the stream options that only shape single events, which an analysis does not show.
std::vector<std::string> OptionsOfSingleEvents();

// Which recordings, and which of their events.
std::vector<Option> PlaybackOptions(client::Playback& playback);

Option Int64Option(bool& quote_int64);
Option OutputOption(StreamSettings& settings);

// Those two.
std::vector<Option> PrintOptions(StreamSettings& settings);

Option RecordingOutputOption(std::string& path);
absl::Status CheckRecordingOutput(const std::string& path, const Invocation& invocation);

}  // namespace tracerd::tracectl

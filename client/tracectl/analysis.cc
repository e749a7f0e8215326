#include "client/tracectl/analysis.h"

#include "client/tracectl/hosts.h"
#include "client/tracectl/option_values.h"
#include "client/tracectl/output/stream_records.h"
#include "client/tracectl/request.h"

namespace tracerd::tracectl {
namespace {

absl::Status NotWithInput(std::string_view what) {
  return InvalidArgument("USAGE",
                         std::string(what) + " is for live events, so it cannot go with -i");
}

absl::Status ChooseInput(StreamSettings& settings, const Invocation& invocation) {
  client::Playback& playback = settings.playback;
  const client::Subscription& live = settings.subscription;
  if (playback.files.empty()) {
    if (playback.from || playback.to) return InvalidArgument("USAGE", "--from and --to need -i");
    if (settings.record_path.empty() || invocation.hosts.size() < 2) return absl::OkStatus();
    return InvalidArgument("USAGE", "a recording is of one host, so --record takes one --host");
  }
  RETURN_IF_ERROR(RefuseHosts(invocation, "-i"));
  if (!invocation.command.empty()) return NotWithInput("a command");
  if (!settings.record_path.empty()) return NotWithInput("--record");
  if (live.duration) return NotWithInput("--duration");
  if (live.budget) return NotWithInput("--budget");
  if (live.queue_bytes != 0) return NotWithInput("--queue-size");
  if (live.sampling) return NotWithInput("sampling");
  if (NamesCgroups(live.target) || !live.target.users.empty() || !live.target.cpus.empty()) {
    return NotWithInput("a target other than -p and -t");
  }
  playback.pids = live.target.pids;
  playback.tids = live.target.tids;
  playback.filter = live.filter;
  playback.count = live.count;
  return absl::OkStatus();
}

}  // namespace

std::vector<Option> AnalysisOptions(StreamSettings& settings) {
  client::Playback& playback = settings.playback;
  return {
      {"-i,--input", "FILE", "Read a recording instead of live events", Append(playback.files),
       true,
       [&settings](const Invocation& invocation) { return ChooseInput(settings, invocation); }},
      {"--from", "WHEN", "With -i, only events from then on", Store(playback.from, ParseMoment)},
      {"--to", "WHEN", "With -i, only events up to then", Store(playback.to, ParseMoment)},
      {"--record", "FILE", "Also save the events, for -i", Store(settings.record_path, Verbatim)},
      OutputOption(settings)};
}

absl::Status Analysis::Begin(client::Stream& stream) { return printer_.Begin(stream); }

absl::Status Analysis::Take(const client::Message& message) {
  if (const auto* batch = std::get_if<client::Batch>(&message)) return OnBatch(*batch);
  if (const auto* summary = std::get_if<client::Summary>(&message)) {
    RETURN_IF_ERROR(Finish(*summary));
    if (!summary->complete) Say("these figures are incomplete: " + Sentence(*summary));
    return json_ ? printer_.Take(message) : absl::OkStatus();
  }
  if (std::holds_alternative<client::Lost>(message) ||
      std::holds_alternative<client::Gap>(message)) {
    RETURN_IF_ERROR(OnLoss());
  }
  return printer_.Take(message);
}

}  // namespace tracerd::tracectl

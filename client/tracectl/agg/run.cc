#include "client/tracectl/agg/run.h"

#include <unistd.h>

#include <memory>
#include <utility>

#include "client/tracectl/agg/view.h"
#include "client/tracectl/analysis.h"
#include "client/tracectl/option_values.h"
#include "client/tracectl/output/aggregate_json.h"
#include "client/tracectl/output/screen.h"
#include "client/tracectl/output/stream_records.h"

namespace tracerd::tracectl {
namespace {

constexpr std::chrono::milliseconds kRefresh(500);

class ResultPrinter : public StreamConsumer {
 public:
  // With `only_last`, the results before the last are for a terminal alone.
  ResultPrinter(Output& output, bool json, const AggregateSettings& settings, bool only_last)
      : output_(output),
        json_(json),
        settings_(settings),
        only_last_(only_last),
        printer_(output, json, false),
        screen_(output) {}

  absl::Status Begin(client::Stream& stream) override { return printer_.Begin(stream); }

  absl::Status Take(const client::Message& message) override {
    if (const auto* result = std::get_if<client::Aggregate>(&message)) return Print(*result);
    if (json_) return printer_.Take(message);
    if (std::holds_alternative<client::Heartbeat>(message)) return absl::OkStatus();
    if (const auto* summary = std::get_if<client::Summary>(&message)) {
      if (!view_.empty()) RETURN_IF_ERROR(screen_.DrawFinal(view_));
      Say(Sentence(*summary));
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(screen_.Erase());
    RETURN_IF_ERROR(printer_.Take(message));
    return view_.empty() ? absl::OkStatus() : screen_.Draw(view_);
  }

 private:
  absl::Status Print(client::Aggregate result) {
    const size_t omitted = Arrange(settings_.view, result);
    if (json_) {
      return output_.Write(
          Record(result, settings_.stream.quote_int64).AddIfSet("omitted", omitted).Line());
    }
    // The empty rest of an interval must not take the place of the last whole one.
    const bool is_rest = result.last && result.count == 0 && result.complete;
    if (std::exchange(has_printed_, true) && is_rest && !settings_.aggregation.cumulative) {
      return absl::OkStatus();
    }
    std::string view = DrawAggregate(result, omitted);
    // The results of a recording come too fast to be read in place.
    if (screen_.is_terminal() && settings_.stream.playback.files.empty()) {
      view_ = std::move(view);
      return screen_.Draw(view_);
    }
    return only_last_ && !result.last ? absl::OkStatus() : screen_.DrawFinal(view);
  }

  Output& output_;
  const bool json_;
  const AggregateSettings& settings_;
  const bool only_last_;
  StreamPrinter printer_;
  Screen screen_;
  std::string view_;  // that is on the terminal
  bool has_printed_ = false;
};

absl::Status CheckUsage(const AggregateSettings& settings, bool has_words) {
  const client::Subscription& wanted = settings.stream.subscription;
  const bool plays = !settings.stream.playback.files.empty();
  const std::string& sort = settings.view.sort;
  if (settings.aggregation.cumulative && !settings.aggregation.interval) {
    return InvalidArgument("USAGE", "--cumulative needs --interval");
  }
  if (sort != "count" && sort != "key" && settings.aggregation.measures.empty()) {
    return InvalidArgument("USAGE", "--sort " + sort + " needs --value or --histogram");
  }
  if (wanted.since && wanted.recorder.empty()) {
    return InvalidArgument("USAGE", "--since needs --recorder");
  }
  if (plays && !wanted.recorder.empty()) {
    return InvalidArgument("USAGE", "-i and --recorder cannot go together");
  }
  if (has_words || plays || !wanted.recorder.empty() || wanted.sampling) return absl::OkStatus();
  return InvalidArgument("USAGE", "name a SPEC or an EVENT, or a recording with -i");
}

}  // namespace

std::vector<Option> AggregateVerbOptions(AggregateSettings& settings) {
  client::Subscription& wanted = settings.stream.subscription;
  std::vector<Option> sources = AnalysisOptions(settings.stream);
  // No event leaves the daemon.
  std::erase_if(sources, [](const Option& option) { return option.names == "--record"; });
  return AggregationOptions(settings.aggregation) + IntervalOptions(settings.aggregation) +
         ViewOptions(settings.view) + TraceOptions(settings.stream) + sources +
         std::vector<Option>{{"--recorder", "RECORDER", "Read this recorder's events",
                              Store(wanted.recorder, Verbatim)},
                             {"--since", "TIME", "With --recorder, begin so far in the past",
                              Store(wanted.since, ParseDuration)},
                             Int64Option(settings.stream.quote_int64)};
}

absl::StatusOr<int> RunAggregation(const Invocation& invocation, AggregateSettings& settings,
                                   const std::vector<std::string>& words) {
  RETURN_IF_ERROR(CheckUsage(settings, !words.empty()));
  StreamSettings& stream = settings.stream;
  client::Aggregation& aggregation = settings.aggregation;
  const bool plays = !stream.playback.files.empty();
  const bool reads_recorder = !stream.subscription.recorder.empty();
  const bool shows_progress = !aggregation.interval && !plays && !invocation.json &&
                              Output::IsStandard(stream.output_path) && isatty(STDOUT_FILENO) != 0;
  if (shows_progress) {
    aggregation.interval = kRefresh;
    aggregation.cumulative = true;
  }
  if (plays) {
    stream.playback.events = words;
    stream.playback.aggregation = aggregation;
  } else {
    (reads_recorder ? stream.subscription.events : stream.subscription.events_or_specs) = words;
    stream.subscription.aggregation = aggregation;
  }
  return RunStream(invocation, stream, reads_recorder ? Needs::kRunningDaemon : Needs::kAnyDaemon,
                   [&](Output& output) {
                     return std::make_unique<ResultPrinter>(output, invocation.json, settings,
                                                            shows_progress);
                   });
}

}  // namespace tracerd::tracectl

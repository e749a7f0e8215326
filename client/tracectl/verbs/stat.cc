// tracectl stat

#include "client/tracectl/counting/count_report.h"
#include "client/tracectl/option_values.h"
#include "client/tracectl/run_stream.h"
#include "client/tracectl/stream_printer.h"
#include "client/tracectl/verbs/verbs.h"
#include "lib/counters/words.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
An EVENT is one that 'tracectl events' lists, rCODE, pmu/term=value,.../, a name that libpfm4
knows, mem:ADDRESS-or-VARIABLE[/LENGTH][:rw|w|x], or the SPEC of a probe. :u and :k after it count
only in user code or in the kernel. {a,b} is a group, whose events count at the same times.
With no EVENT, it counts the time, switches, migrations, faults, cycles, instructions and branches.

Examples:
  tracectl stat -- make
  tracectl stat -e '{cycles,instructions}:u,page-faults' -p 1234 --duration 10s
  tracectl stat -e 'syscalls:sys_enter_read,context-switches' --interval 1s --per-cpu
  tracectl stat -x libc -e malloc,free -- ls
)help";

class CountPrinter : public StreamConsumer {
 public:
  CountPrinter(Output& output, bool json, const StreamSettings& settings)
      : output_(output), json_(json), settings_(settings), others_(output, json, false) {}

  absl::Status Begin(client::Stream& stream) override { return others_.Begin(stream); }

  absl::Status Take(const client::Message& message) override {
    if (const auto* counts = std::get_if<client::Counts>(&message)) return Print(*counts);
    const auto* summary = std::get_if<client::Summary>(&message);
    if (summary == nullptr || json_) return others_.Take(message);
    if (!summary->complete) Say("the counts are incomplete");
    return absl::OkStatus();
  }

 private:
  absl::Status Print(const client::Counts& counts) {
    const auto format = [&](Span span) {
      return json_ ? CountsAsJson(counts, span, settings_.quote_int64) : CountsAsText(counts, span);
    };
    std::string text;
    if (settings_.subscription.counting.value_or(client::Counting()).interval) {
      text = format(&client::Count::interval) + (counts.last && !json_ ? "\n" : "");
    }
    return output_.Write(counts.last ? text + format(&client::Count::total) : text);
  }

  Output& output_;
  const bool json_;
  const StreamSettings& settings_;
  StreamPrinter others_;
};

// Those of `trace`, but for the ones that are about single events.
std::vector<Option> SharedOptions(StreamSettings& settings) {
  return Without(Without(TraceOptions(settings), OptionsOfSingleEvents()),
                 {"--count", "--queue-size", "--stack-size"});
}

}  // namespace

Verb StatVerb() {
  const auto settings = std::make_shared<StreamSettings>();
  std::vector<std::string>& events = settings->subscription.events_or_specs;
  client::Counting& counting = settings->subscription.counting.emplace();
  const auto add_events = [&events](const std::string& list) {
    const std::vector<std::string> words = counters::SplitList(list);
    events.insert(events.end(), words.begin(), words.end());
    return words.empty() ? EmptyValue() : absl::OkStatus();
  };
  const std::vector<Option> own = {
      {"-e,--event", "EVENT,...", "What to count", add_events, true},
      {"--interval", "TIME", "Also print the counts of each such interval",
       Store(counting.interval, ParseDuration)},
      Flag("-A,--per-cpu", "Give each CPU's count apart", counting.per_cpu)};
  const auto run = [settings, &events](const Invocation& invocation) {
    events.insert(events.end(), invocation.words.begin(), invocation.words.end());
    return RunStream(invocation, *settings, Needs::kAnyDaemon, [&](Output& output) {
      return std::make_unique<CountPrinter>(output, invocation.json, *settings);
    });
  };
  return {.name = "stat",
          .summary = "Count hardware and software events, tracepoints and probes",
          .words = {"[EVENT...]", 0, Words::kAny, Completes::kSpecsOrEvents},
          .takes_command = true,
          .options = own + SharedOptions(*settings) + PrintOptions(*settings),
          .notes = kNotes,
          .run = run};
}

}  // namespace tracerd::tracectl

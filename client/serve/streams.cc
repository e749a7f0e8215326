#include "client/serve/streams.h"

#include <atomic>
#include <memory>

#include "client/serve/json_lines.h"
#include "client/serve/live_stream.h"
#include "client/tracectl/agg/options.h"
#include "client/tracectl/options.h"
#include "client/tracectl/output/probe_report.h"
#include "client/tracectl/request.h"
#include "client/web/digest.h"
#include "lib/base/text.h"

namespace tracerd::serve {
namespace {

using tracectl::StreamSettings;

// Gives the JSON lines for a message, which are valid until the next call.
using Render = std::function<std::string_view(const client::Message&)>;

// These raise what tracing may cost, or read more of a program than its probes do.
constexpr std::string_view kPrivilegedParameters[] = {"spec", "budget", "queue-size", "regs"};

absl::Status CheckRights(const Context& context, const Request& request) {
  for (const auto& [name, value] : request.parameters) {
    if (std::ranges::count(kPrivilegedParameters, name) != 0) {
      RETURN_IF_ERROR(RequireProbes(context, "take the parameter " + Quoted(name)));
    }
    if (name == "event" && Trim(value).starts_with("mem:")) {
      RETURN_IF_ERROR(RequireProbes(context, "set a breakpoint"));
    }
  }
  return absl::OkStatus();
}

// Fills `settings`, with the help of any `further` options.
absl::StatusOr<Hosts> ReadSettings(const Context& context, const Request& request,
                                   StreamSettings& settings, const Options& further = {}) {
  RETURN_IF_ERROR(CheckRights(context, request));
  client::Subscription& wanted = settings.subscription;
  const Options own = {WordsParameter("event", wanted.events),
                       WordsParameter("spec", wanted.events_or_specs),
                       tracectl::Int64Option(settings.quote_int64)};
  ASSIGN_OR_RETURN(Hosts hosts, ReadParameters(context, request,
                                               tracectl::TraceOptions(settings) + own + further));
  if (wanted.events.empty() && wanted.events_or_specs.empty() && !wanted.sampling) {
    return MissingParameter("event");
  }
  RETURN_IF_ERROR(tracectl::CheckTarget(settings));
  return hosts;
}

// One stream to one peer.
class Session {
 public:
  Session(Slots::Slot slot, std::function<bool()> cancelled, Render render)
      : slot_(std::move(slot)),
        render_(std::move(render)),
        live_([this, cancelled = std::move(cancelled)] { return broken_ || cancelled(); }) {}

  LiveStream& live() { return live_; }

  // If the peer is slow, events wait in the daemon's queue, which counts what it drops. If it has
  // gone, the stream is still read to its end, so that a remote daemon does not keep it.
  void Run(const Send& send) {
    client::Stream& stream = live_.stream();
    Frame(tracectl::JsonObject("ready")
              .AddIfSet("stream_id", stream.id())
              .Add("events", stream.events())
              .AddIfSet("hosts", stream.hosts())
              .Add("probes", tracectl::Map(stream.private_probes(), tracectl::ProbeRecord))
              .Line(),
          send);
    for (;;) {
      const absl::StatusOr<client::Message> message = stream.Next();
      if (!message.ok()) return Frame(ErrorRecord(message.status()).Line(), send);
      if (!broken_) Frame(render_(*message), send);
      // A comment keeps proxies from closing a quiet stream.
      if (std::holds_alternative<client::Heartbeat>(*message) && !send(":\n\n")) broken_ = true;
      if (std::holds_alternative<client::Summary>(*message)) return;
    }
  }

 private:
  void Frame(std::string_view lines, const Send& send) {
    frames_.Clear();
    for (const std::string_view line : Split(lines, '\n')) {
      frames_.Append("data: ");
      frames_.Append(line);
      frames_.Append("\n\n");
    }
    if (!send(frames_.view())) broken_ = true;
  }

  const Slots::Slot slot_;
  const Render render_;
  tracectl::TextBuffer frames_;
  std::atomic<bool> broken_ = false;
  LiveStream live_;
};

absl::StatusOr<Response> Open(const Context& context, const Request& request, const Hosts& hosts,
                              const StreamSettings& settings, Render render) {
  ASSIGN_OR_RETURN(Slots::Slot slot, context.streams.Take());
  const auto session =
      std::make_shared<Session>(std::move(slot), request.cancelled, std::move(render));
  RETURN_IF_ERROR(
      session->live().Open(context.daemons, hosts, tracectl::MakeSubscription(settings, nullptr)));
  return Response{.content_type = "text/event-stream",
                  .headers = {{"X-Accel-Buffering", "no"}},
                  .stream = [session](const Send& send) { session->Run(send); }};
}

Render Everything(bool quote_int64) {
  return [lines = std::make_shared<JsonLines>(quote_int64)](const client::Message& message) {
    return lines->Of(message);
  };
}

absl::StatusOr<Response> Events(const Context& context, const Request& request) {
  StreamSettings settings;
  ASSIGN_OR_RETURN(const Hosts hosts, ReadSettings(context, request, settings));
  return Open(context, request, hosts, settings, Everything(settings.quote_int64));
}

absl::StatusOr<Response> Aggregates(const Context& context, const Request& request) {
  StreamSettings settings;
  client::Aggregation& aggregation = settings.subscription.aggregation.emplace();
  const Options own =
      tracectl::AggregationOptions(aggregation) + tracectl::IntervalOptions(aggregation);
  ASSIGN_OR_RETURN(const Hosts hosts, ReadSettings(context, request, settings, own));
  // A peer has no Ctrl-C with which to ask for a result that comes only at the end.
  const bool has_end = settings.subscription.duration || settings.subscription.count != 0;
  if (!aggregation.interval && !has_end) aggregation.interval = std::chrono::seconds(1);
  return Open(context, request, hosts, settings, Everything(settings.quote_int64));
}

absl::StatusOr<Response> Watch(const Context& context, const Request& request) {
  StreamSettings settings;
  ASSIGN_OR_RETURN(const Hosts hosts, ReadSettings(context, request, settings));
  auto render = [digest = std::make_shared<web::Digest>(),
                 lines = std::string()](const client::Message& message) mutable {
    lines.clear();
    digest->Add(message, lines);
    return std::string_view(lines);
  };
  return Open(context, request, hosts, settings, std::move(render));
}

}  // namespace

std::vector<Route> StreamRoutes() {
  return {{"GET", "/api/events", Events},
          {"GET", "/api/aggregates", Aggregates},
          {"GET", "/api/watch", Watch}};
}

}  // namespace tracerd::serve

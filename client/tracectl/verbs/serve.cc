// tracectl serve

#include "client/serve/serve.h"

#include "client/serve/guard.h"
#include "client/tracectl/option_values.h"
#include "client/tracectl/request.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

using serve::Settings;

constexpr char kNotes[] = R"help(
It prints a link with a token, which everything needs but /metrics on loopback.
With --otlp it also pushes the metrics, and any SPEC-or-EVENT as logs. The options of
trace apply to those, and -x and -p also say where the page starts.

Examples:
  tracectl serve --allow-probes -x ./prog
  tracectl serve --metrics-only --public-metrics --listen 0.0.0.0:7480
  tracectl serve --hosts-file fleet --token-file token --tls-cert tls/server.crt
  tracectl serve --otlp http://collector:4318 sched:sched_process_exec --with cmdline
)help";

absl::Status Usage(const std::string& message) { return InvalidArgument("USAGE", message); }

absl::StatusOr<serve::Authority> ParseAddress(std::string_view text) {
  const std::optional<serve::Authority> address = serve::ParseAuthority(text);
  if (address && address->port) return *address;
  return InvalidArgument("BAD_ADDRESS",
                         Quoted(text) + " is not HOST:PORT, such as 127.0.0.1:7480 or [::]:7480");
}

std::vector<Option> OwnOptions(Settings& settings) {
  serve::OtlpSettings& otlp = settings.otlp;
  return {
      {"--listen", "HOST:PORT", "Where to serve (127.0.0.1:7480)",
       Store(settings.address, ParseAddress)},
      {"--token-file", "FILE", "Holds the token; by default one is made and printed",
       Store(settings.token_file, Verbatim)},
      Flag("--allow-probes", "Let whoever has the token define probes", settings.allow_probes),
      Flag("--metrics-only", "Serve nothing but /metrics", settings.metrics_only),
      Flag("--public-metrics", "Ask no token for /metrics, on any address",
           settings.public_metrics),
      {"--tls-cert", "FILE", "Serve HTTPS with this certificate",
       Store(settings.tls_cert_file, Verbatim)},
      {"--tls-key", "FILE", "Default: the .key beside --tls-cert",
       Store(settings.tls_key_file, Verbatim)},
      ListOption("--allow-host", "NAME", "Another name of this server; may be a glob",
                 settings.host_globs, Verbatim),
      ListOption("--allow-origin", "ORIGIN", "Another site whose pages may call it, with the token",
                 settings.origins, serve::ParseOrigin),
      {"--otlp", "URL", "An OpenTelemetry collector, such as http://collector:4318",
       Store(otlp.endpoint, serve::ReadEndpoint)},
      {"--otlp-interval", "TIME", "How often to push the metrics (15s)",
       Store(otlp.interval, ParseDuration)},
      {"--otlp-retry-for", "TIME", "How long data may wait for the collector (1m)",
       Store(otlp.retry_for, ParseDurationOrZero)},
      Flag("--otlp-logs-only", "Push no metrics", otlp.logs_only)};
}

// Those of trace, but for the ones that end a stream. Each notes in `used` that it was given,
// unless it also means something to the page.
std::vector<Option> ExportOptions(StreamSettings& stream, std::string& used) {
  std::vector<Option> options = TraceOptions(stream);
  std::erase_if(options,
                [](const Option& o) { return o.names == "--count" || o.names == "--duration"; });
  for (Option& option : options) {
    if (option.names == "-x,--exec" || option.names == "-p,--pid") continue;
    option.set = [&used, names = option.names, set = option.set](const std::string& value) {
      used = names.substr(names.rfind("--"));
      return set(value);
    };
  }
  return options;
}

absl::StatusOr<int> Run(const Invocation& invocation, Settings& settings, const std::string& used) {
  const bool has_events = !invocation.words.empty();
  if (settings.metrics_only && settings.allow_probes) {
    return Usage("--metrics-only cannot go with --allow-probes\n  leave out one or the other");
  }
  if (!settings.tls_key_file.empty() && settings.tls_cert_file.empty()) {
    return Usage("--tls-key needs --tls-cert");
  }
  if (has_events && !settings.otlp.endpoint) {
    return Usage(Quoted(invocation.words[0]) + " would be exported, which needs --otlp URL");
  }
  if (!has_events && (settings.otlp.logs_only || !used.empty())) {
    return Usage((used.empty() ? "--otlp-logs-only" : used) +
                 " is about the events that --otlp exports\n  name a SPEC or an EVENT");
  }
  if (settings.otlp.interval < std::chrono::milliseconds(100) ||
      settings.otlp.interval > std::chrono::days(1)) {
    return Usage("--otlp-interval must be from 100ms to 1d");
  }
  RETURN_IF_ERROR(CheckTarget(settings.stream));
  settings.stream.subscription.events_or_specs = invocation.words;
  if (has_events) settings.otlp.events = MakeSubscription(settings.stream, nullptr);
  return serve::Serve(invocation, settings);
}

}  // namespace

Verb ServeVerb() {
  const auto settings = std::make_shared<Settings>();
  const auto used = std::make_shared<std::string>();
  return {.name = "serve",
          .summary = "Serve a web page, Prometheus metrics and event streams, and export to OTLP",
          .words = {"[SPEC-or-EVENT...]", 0, Words::kAny, Completes::kSpecsOrEvents},
          .options = OwnOptions(*settings) + ExportOptions(settings->stream, *used),
          .notes = kNotes,
          .run = [settings, used](const Invocation& invocation) {
            return Run(invocation, *settings, *used);
          }};
}

}  // namespace tracerd::tracectl

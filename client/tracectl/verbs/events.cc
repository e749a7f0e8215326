// tracectl events

#include "client/tracectl/output/daemon_report.h"
#include "client/tracectl/output/probe_report.h"
#include "client/tracectl/output/table.h"
#include "client/tracectl/report.h"
#include "client/tracectl/verbs/verbs.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
Only a GLOB with ':' matches tracepoints. With none, every event is listed: probes, tracepoints,
and the hardware, cache and software events. One that this machine lacks is 'not supported'.

Examples:
  tracectl events 'sched:*'
  tracectl events '*:*open*' -o json
  tracectl events '*-misses'
)help";

using Events = std::vector<client::EventInfo>;

std::string AsText(const Events& events) {
  const auto declare = [](const client::Field& field) {
    return field.name + ": " + TypeName(field.type);
  };
  return FormatTable(Map(events, [&](const client::EventInfo& event) {
    std::string about = event.description;
    if (event.kind <= client::EventKind::kTracepoint)
      about = Join(Map(event.fields, declare), ", ");
    if (!event.not_supported.empty()) about = "not supported: " + event.not_supported;
    return Row{event.name, std::string(Name(event.kind)), about};
  }));
}

absl::StatusOr<int> Run(const Invocation& invocation) {
  return Report(
      invocation, Needs::kAnyDaemon,
      [&](const client::Client& client) { return client.ListEvents(invocation.words); },
      [&](const Events& events) {
        if (!events.empty()) return AsText(events);
        return Nothing("no events", invocation.words,
                       "only a glob with ':' matches tracepoints, such as '*:*open*'");
      },
      [](const Events& events) { return Records(events, EventRecord); });
}

}  // namespace

Verb EventsVerb() {
  return {.name = "events",
          .summary = "List the probes, tracepoints and counter events that there are",
          .words = {"[GLOB...]", 0, Words::kAny, Completes::kEvents},
          .notes = kNotes,
          .run = Run};
}

}  // namespace tracerd::tracectl

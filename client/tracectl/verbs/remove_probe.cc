// tracectl remove-probe

#include "client/tracectl/report.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
All the probes that match are removed, or none. Other tools' probes are never touched.

Examples:
  tracectl remove-probe parse
  tracectl remove-probe --force --if-exists 'http_*'
)help";

}  // namespace

Verb RemoveProbeVerb() {
  const auto options = std::make_shared<client::RemoveOptions>();
  return {
      .name = "remove-probe",
      .summary = "Remove probes from the daemon",
      .words = {"GLOB...", 1, Words::kAny, Completes::kProbes},
      .options = {Flag("--force", "Also remove probes that are being streamed", options->force),
                  Flag("--if-exists", "Accept a GLOB that matches nothing", options->if_exists)},
      .notes = kNotes,
      .run = [options](const Invocation& invocation) {
        return ReportRemoved(invocation, [&](const client::Client& client) {
          return client.RemoveProbes(invocation.words, *options);
        });
      }};
}

}  // namespace tracerd::tracectl

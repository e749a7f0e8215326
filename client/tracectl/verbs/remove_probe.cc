// tracectl remove-probe

#include "client/tracectl/output/json.h"
#include "client/tracectl/report.h"
#include "client/tracectl/verbs/verbs.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
All the probes that match are removed, or none. Other tools' probes are never touched.

Examples:
  tracectl remove-probe parse
  tracectl remove-probe --force --if-exists 'http_*'
)help";

std::string AsText(const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names) text += "removed " + Printable(name) + "\n";
  return text;
}

std::string AsJson(const std::vector<std::string>& names) {
  return Records(names,
                 [](const std::string& name) { return JsonObject("removed").Add("name", name); });
}

}  // namespace

Verb RemoveProbeVerb() {
  const auto options = std::make_shared<client::RemoveOptions>();
  return {
      .name = "remove-probe",
      .summary = "Remove probes from the daemon",
      .words = {"GLOB...", 1, Words::kAny},
      .options = {Flag("--force", "Also remove probes that are being streamed", options->force),
                  Flag("--if-exists", "Accept a GLOB that matches nothing", options->if_exists)},
      .notes = kNotes,
      .run = [options](const Invocation& invocation) {
        const auto call = [&](const client::Client& client) {
          return client.RemoveProbes(invocation.words, *options);
        };
        return Report(invocation, Needs::kRunningDaemon, call, AsText, AsJson);
      }};
}

}  // namespace tracerd::tracectl

// tracectl reload

#include "client/tracectl/output/json.h"
#include "client/tracectl/report.h"
#include "client/tracectl/verbs/verbs.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
It returns once the new configuration is in force. A bad one is an error, and changes nothing.
Probes that have not changed are left alone, and so are their streams.

Examples:
  tracectl reload
  tracectl reload -o json
)help";

std::string AsText(const client::Reloaded& reloaded) {
  std::string text;
  const auto add = [&](const std::string& label, const std::vector<std::string>& entries) {
    for (const std::string& entry : entries) text += label + Printable(entry) + "\n";
  };
  add("added ", reloaded.added);
  add("changed ", reloaded.changed);
  add("removed ", reloaded.removed);
  if (text.empty()) text = "nothing changed\n";
  add("note: ", reloaded.notes);
  return text;
}

std::string AsJson(const client::Reloaded& reloaded) {
  return JsonObject("reloaded")
      .Add("added", reloaded.added)
      .Add("changed", reloaded.changed)
      .Add("removed", reloaded.removed)
      .Add("notes", reloaded.notes)
      .Line();
}

}  // namespace

Verb ReloadVerb() {
  return {.name = "reload",
          .summary = "Have the daemon read its configuration again",
          .notes = kNotes,
          .run = [](const Invocation& invocation) {
            return Report(invocation, Needs::kRunningDaemon, std::mem_fn(&client::Client::Reload),
                          AsText, AsJson);
          }};
}

}  // namespace tracerd::tracectl

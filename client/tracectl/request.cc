#include "client/tracectl/request.h"

#include <cstdlib>

#include "client/tracectl/paths.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

bool NamesProcesses(const client::Target& target) {
  return !target.pids.empty() || !target.tids.empty() || NamesCgroups(target);
}

// The folders in which the command, which has our environment, looks for libraries first.
std::vector<std::string> LibraryPath() {
  const char* list = std::getenv("LD_LIBRARY_PATH");
  std::vector<std::string> folders;
  for (const std::string_view folder : Split(list != nullptr ? list : "", ':')) {
    const auto absolute = AbsolutePath(std::string(folder));
    if (absolute.ok() && IsUtf8(*absolute)) folders.push_back(*absolute);
  }
  return folders;
}

}  // namespace

bool NamesCgroups(const client::Target& target) {
  return !target.cgroups.empty() || !target.units.empty() || !target.containers.empty() ||
         !target.pods.empty();
}

absl::Status CheckTarget(const StreamSettings& settings) {
  const client::Target& target = settings.subscription.target;
  if (settings.whole_machine && NamesProcesses(target)) {
    return InvalidArgument("USAGE",
                           "-a means the whole machine, so it cannot go with -p, -t, --cgroup, "
                           "--unit, --container or --pod\n  leave out one or the other");
  }
  if (target.wait && !NamesCgroups(target)) {
    return InvalidArgument("USAGE", "--wait needs --cgroup, --unit, --container or --pod");
  }
  return absl::OkStatus();
}

bool TracesCommand(const StreamSettings& settings) {
  return !settings.whole_machine && !NamesProcesses(settings.subscription.target) &&
         settings.subscription.recorder.empty();
}

client::Subscription MakeSubscription(const StreamSettings& settings, const Command* command) {
  client::Subscription wanted = settings.subscription;
  if (!wanted.events_or_specs.empty()) {
    wanted.scope.pids = wanted.target.pids;
    wanted.scope.pids.insert(wanted.scope.pids.end(), wanted.target.tids.begin(),
                             wanted.target.tids.end());
    if (command != nullptr && !NamesProcesses(wanted.target) && IsUtf8(command->path())) {
      wanted.scope.program = command->path();
      wanted.scope.library_path = LibraryPath();
    }
  }
  if (command != nullptr && TracesCommand(settings)) {
    wanted.target.pids = {static_cast<uint32_t>(command->pid())};
    wanted.target.start_at_exec = !command->loaded();
    // What start_at_exec implies.
    if (command->loaded() && !wanted.budget) wanted.budget.emplace();
  }
  return wanted;
}

}  // namespace tracerd::tracectl

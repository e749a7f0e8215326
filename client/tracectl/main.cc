// tracectl: the command line of tracerd.

#include <fcntl.h>

#include "absl/synchronization/mutex.h"
#include "client/tracectl/command_line.h"
#include "client/tracectl/completion.h"
#include "client/tracectl/manual.h"
#include "client/tracectl/output/output.h"
#include "client/tracectl/report.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

// A daemon that is stopped must not hold up a shell for good.
constexpr unsigned kCompletionSeconds = 20;

// If one of them were closed, a socket would take its number and receive our output.
void OpenStandardDescriptors() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // NOLINTNEXTLINE(android-cloexec-open): a command inherits it.
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

absl::StatusOr<int> Run(std::vector<std::string> arguments) {
  const Verb verbs[] = {
      // Probes and their hits
      TraceVerb(),
      AddProbeVerb(),
      ListProbesVerb(),
      RemoveProbeVerb(),
      StreamVerb(),
      // What can be probed
      EventsVerb(),
      FunctionsVerb(),
      LinesVerb(),
      VarsVerb(),
      // Aggregates and metrics
      AggVerb(),
      LatencyVerb(),
      AddMetricVerb(),
      ListMetricsVerb(),
      ShowMetricsVerb(),
      RemoveMetricVerb(),
      // Counters
      StatVerb(),
      // Profiles
      TopVerb(),
      ReportVerb(),
      CallsVerb(),
      // System calls
      SyscallsVerb(),
      // The scheduler, memory and locks
      SchedVerb(),
      KmemVerb(),
      LockVerb(),
      // Recordings
      RecordVerb(),
      ScriptVerb(),
      AddRecorderVerb(),
      ListRecordersVerb(),
      RemoveRecorderVerb(),
      SnapshotVerb(),
      ListSnapshotsVerb(),
      FetchSnapshotVerb(),
      RemoveSnapshotVerb(),
      // Dashboards
      ServeVerb(),
      // The daemon
      ListStreamsVerb(),
      CancelStreamVerb(),
      StatusVerb(),
      ReloadVerb(),
      MakeCertsVerb(),
  };
  // These two serve the package's shell completion and manual page, and are not in the help.
  const std::string first = arguments.empty() ? "" : arguments[0];
  if (first == "__man") return Print(Manual(verbs));
  if (first == "__complete") {
    alarm(kCompletionSeconds);
    return Print(Complete({arguments.begin() + 1, arguments.end()}, verbs));
  }
  ASSIGN_OR_RETURN(const CommandLine line, ParseCommandLine(std::move(arguments), verbs));
  return line.verb != nullptr ? line.verb->run(line.invocation) : Print(line.text);
}

}  // namespace
}  // namespace tracerd::tracectl

int main(int argc, char** argv) {
  namespace ctl = tracerd::tracectl;
  // Debian's abseil would record the order of gRPC's locks, each time that one is taken.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  ctl::OpenStandardDescriptors();
  const absl::StatusOr<int> status = ctl::Run({argv + std::min(argc, 1), argv + argc});
  if (!status.ok()) ctl::Say(tracerd::MessageOf(status.status()));
  return status.value_or(ctl::kExitFailure);
}

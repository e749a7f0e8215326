#include "client/tracectl/run_stream.h"

#include <fmt/format.h>

#include <atomic>
#include <csignal>

#include "client/tracectl/command.h"
#include "client/tracectl/paths.h"
#include "client/tracectl/progress.h"
#include "client/tracectl/stream_control.h"
#include "client/tracectl/stream_printer.h"
#include "client/tracectl/watcher.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

using client::EndReason;

bool NamesProcesses(const client::Target& target) {
  return !target.pids.empty() || !target.tids.empty() || !target.cgroups.empty() ||
         !target.units.empty();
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

class Session {
 public:
  Session(const Invocation& invocation, const StreamSettings& settings, Output output,
          std::unique_ptr<Command> command)
      : invocation_(invocation),
        settings_(settings),
        output_(std::move(output)),
        command_(std::move(command)),
        traces_command_(command_ && !settings.whole_machine &&
                        !NamesProcesses(settings.subscription.target)) {}

  absl::StatusOr<int> Run(Needs needs) {
    ASSIGN_OR_RETURN(const auto watcher, Watcher::Start(output_.fd(), Handlers()));
    absl::StatusOr<client::Summary> summary = ReadStream(needs);
    control_.Finish();
    if (!summary.ok() && control_.abandoned()) summary = Output::Closed();
    if (Output::IsClosed(summary.status())) return EndWithoutReader();
    // Before `ready` there is no summary to wait for, so a signal has its usual effect.
    if (!summary.ok() && !ready_ && signal_ != 0) DieBy(signal_);

    // Said before the wait, which may be long.
    if (!summary.ok()) Say(MessageOf(summary.status()));
    if (summary.ok()) ExplainEnd(summary->end_reason);
    const int command_status = released_ ? AwaitCommand() : 0;
    if (!summary.ok()) return kExitFailure;
    if (released_) return command_status;
    const bool short_of_count = summary->delivered < settings_.subscription.count;
    return summary->end_reason == EndReason::kDuration && short_of_count ? kExitTimedOut : 0;
  }

 private:
  Watcher::Handlers Handlers() {
    const auto interrupted = [this](int signal, bool from_terminal) {
      if (released_ && !from_terminal) command_->Signal(signal);
      if (signal_.exchange(signal) != 0) DieBy(signal);
      control_.Stop();
    };
    // The daemon sees a traced command exit. One that only sets the time is ours to watch.
    const auto child_changed = [this] {
      if (released_ && !traces_command_ && command_->HasExited()) control_.Stop();
    };
    return {interrupted, child_changed, [this] { control_.Abandon(); }};
  }

  client::Subscription Subscription() const {
    client::Subscription wanted = settings_.subscription;
    if (!wanted.events_or_specs.empty()) {
      wanted.scope.pids = wanted.target.pids;
      wanted.scope.pids.insert(wanted.scope.pids.end(), wanted.target.tids.begin(),
                               wanted.target.tids.end());
      const bool search_command = command_ && !NamesProcesses(wanted.target);
      if (search_command && IsUtf8(command_->path())) {
        wanted.scope.program = command_->path();
        wanted.scope.library_path = LibraryPath();
      }
    }
    if (traces_command_) {
      wanted.target.pids = {static_cast<uint32_t>(command_->pid())};
      wanted.target.start_at_exec = true;
    }
    return wanted;
  }

  absl::StatusOr<client::Stream> Open(Needs needs) {
    ASSIGN_OR_RETURN(const client::Client client, Connect(invocation_, needs));
    control_.SetClient(client);
    const Progress progress(client);
    ASSIGN_OR_RETURN(client::Stream stream, client.Subscribe(Subscription()));
    if (command_) {
      std::vector<client::Probe> probes = stream.private_probes();
      const client::Subscription& wanted = settings_.subscription;
      const auto shared =
          client.ListProbes(wanted.events.empty() ? wanted.events_or_specs : wanted.events);
      if (shared.ok()) probes.insert(probes.end(), shared->begin(), shared->end());
      semaphores_ = MissedSemaphores(probes);
    }
    return stream;
  }

  absl::StatusOr<client::Summary> ReadStream(Needs needs) {
    ASSIGN_OR_RETURN(client::Stream stream, Open(needs));
    control_.SetStream(stream.id());
    if (control_.stopped()) return absl::CancelledError("interrupted");
    ready_ = true;
    StreamPrinter printer(output_, invocation_.json, settings_.quote_int64);
    RETURN_IF_ERROR(printer.PrintReady(stream));
    if (command_) {
      released_ = true;
      RETURN_IF_ERROR(command_->Release(std::move(semaphores_)));
      // A signal that came just now may have found the command still held.
      if (signal_ != 0) command_->Signal(signal_);
    }
    for (;;) {
      ASSIGN_OR_RETURN(const client::Message message, stream.Next());
      RETURN_IF_ERROR(printer.Print(message));
      if (const auto* summary = std::get_if<client::Summary>(&message)) return *summary;
    }
  }

  // Says why the stream ended, if the caller did not bring that about.
  void ExplainEnd(EndReason reason) const {
    if (reason == EndReason::kShutdown) Say("the stream ended because tracerd is stopping");
    if (reason == EndReason::kProbesRemoved)
      Say("the stream ended because its probes were removed");
    if (reason == EndReason::kCancelled && !control_.stopped()) {
      Say("the stream was ended by cancel-stream");
    }
  }

  // The command outlives its trace unharmed.
  int AwaitCommand() {
    if (signal_ == 0 && isatty(STDERR_FILENO) != 0 && !command_->HasExited()) {
      Say(fmt::format("tracing has ended; waiting for {} (pid {})", Quoted(command_->path()),
                      command_->pid()));
    }
    return command_->Wait();
  }

  // The command is part of the pipeline's producer, which ends when its reader has gone.
  int EndWithoutReader() {
    if (!released_) return 0;
    // After Ctrl-C, which ends the reader too, the command is left to tidy up.
    const bool ours_to_end = signal_ == 0 && !command_->HasExited();
    if (ours_to_end) command_->Signal(SIGTERM);
    const int status = command_->Wait();
    return ours_to_end || status == 128 + SIGPIPE ? 0 : status;
  }

  const Invocation& invocation_;
  const StreamSettings& settings_;
  Output output_;
  const std::unique_ptr<Command> command_;  // may be null
  const bool traces_command_;               // otherwise it only says how long to trace
  std::vector<Semaphore> semaphores_;
  bool ready_ = false;

  // Shared with the watcher's thread.
  StreamControl control_;
  std::atomic<bool> released_ = false;
  std::atomic<int> signal_ = 0;
};

}  // namespace

absl::StatusOr<int> RunStream(const Invocation& invocation, const StreamSettings& settings,
                              Needs needs) {
  if (settings.whole_machine && NamesProcesses(settings.subscription.target)) {
    return InvalidArgument("USAGE",
                           "-a means the whole machine, so it cannot go with -p, -t, --cgroup or "
                           "--unit\n  leave out one or the other");
  }
  ASSIGN_OR_RETURN(Output output, Output::Open(settings.output_path));
  std::unique_ptr<Command> command;
  if (!invocation.command.empty()) {
    ASSIGN_OR_RETURN(command,
                     Command::Hold(invocation.command, invocation.json && output.is_standard()));
  }
  return Session(invocation, settings, std::move(output), std::move(command)).Run(needs);
}

}  // namespace tracerd::tracectl

#include "client/tracectl/run_stream.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <optional>

#include "client/tracectl/command.h"
#include "client/tracectl/loading.h"
#include "client/tracectl/paths.h"
#include "client/tracectl/progress.h"
#include "client/tracectl/request.h"
#include "client/tracectl/stream_control.h"
#include "client/tracectl/stream_printer.h"
#include "client/tracectl/watcher.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

using client::EndReason;

bool Failed(const client::Summary& summary) {
  return !summary.failure.ok() || summary.end_reason == EndReason::kAccessWithdrawn ||
         std::ranges::any_of(summary.hosts, Failed);
}

class Session {
 public:
  Session(const Invocation& invocation, const StreamSettings& settings, Output output,
          std::unique_ptr<Command> command)
      : invocation_(invocation),
        settings_(settings),
        output_(std::move(output)),
        command_(std::move(command)),
        traces_command_(command_ && invocation.hosts.empty() && TracesCommand(settings)) {}

  absl::StatusOr<int> Run(Needs needs, const MakeConsumer& make_consumer) {
    const int watched_fd =
        settings_.writes_recording && invocation_.json ? STDOUT_FILENO : output_.fd();
    ASSIGN_OR_RETURN(const auto watcher, Watcher::Start(watched_fd, Handlers()));
    absl::StatusOr<client::Summary> summary = ReadStream(needs, *make_consumer(output_));
    control_.Finish();
    stream_.reset();
    if (!summary.ok() && (control_.abandoned() || output_.ReaderHasGone()))
      summary = Output::Closed();
    if (Output::IsClosed(summary.status())) return EndWithoutReader();
    // Before `ready` there is no summary to wait for, so a signal has its usual effect.
    if (!summary.ok() && !ready_ && signal_ != 0) DieBy(signal_);

    // Said before the wait, which may be long.
    if (!summary.ok()) Say(MessageOf(summary.status()));
    if (summary.ok() && !plays()) ExplainEnd(*summary);
    const int command_status = released_ ? AwaitCommand() : 0;
    if (!summary.ok() || Failed(*summary)) return kExitFailure;
    if (released_) return command_status;
    const bool short_of_count = summary->delivered < settings_.subscription.count;
    return summary->end_reason == EndReason::kDuration && short_of_count ? kExitTimedOut : 0;
  }

 private:
  bool plays() const { return !settings_.playback.files.empty(); }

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

  absl::StatusOr<client::Stream> Open(Needs needs) {
    if (plays()) return client::Stream::Play(settings_.playback);
    ASSIGN_OR_RETURN(const std::vector<client::Client> clients, ConnectAll(invocation_, needs));
    control_.SetClients(clients);
    const client::Client& client = clients[0];
    const Progress progress(client);
    if (traces_command_ && WatchesVariable(settings_.subscription))
      RETURN_IF_ERROR(command_->Load());
    const bool remote = !invocation_.hosts.empty();
    client::Subscription wanted = MakeSubscription(settings_, remote ? nullptr : command_.get());
    if (settings_.prepare) RETURN_IF_ERROR(settings_.prepare(client, wanted));
    auto opened = remote ? client::Client::SubscribeAll(clients, wanted) : client.Subscribe(wanted);
    if (!opened.ok() && settings_.explain) return settings_.explain(opened.status());
    if (!opened.ok() || remote) return opened;
    client::Stream stream = *std::move(opened);
    if (command_ && settings_.subscription.recorder.empty()) {
      std::vector<client::Probe> probes = stream.private_probes();
      const auto shared =
          client.ListProbes(wanted.events.empty() ? wanted.events_or_specs : wanted.events);
      if (shared.ok()) probes.insert(probes.end(), shared->begin(), shared->end());
      semaphores_ = MissedSemaphores(probes);
    }
    return stream;
  }

  absl::StatusOr<client::Summary> ReadStream(Needs needs, StreamConsumer& consumer) {
    if (!settings_.record_path.empty()) {
      ASSIGN_OR_RETURN(recording_, Output::Open(settings_.record_path));
      if (recording_->is_standard() || IsSameFile(settings_.record_path, settings_.output_path)) {
        return InvalidArgument("USAGE", "--record needs a file of its own");
      }
    }
    ASSIGN_OR_RETURN(client::Stream opened, Open(needs));
    client::Stream& stream = stream_.emplace(std::move(opened));
    control_.SetStream(stream);
    if (control_.stopped()) return absl::CancelledError("interrupted");
    ready_ = true;
    if (recording_) {
      RETURN_IF_ERROR(recording_->Write(""));  // empties it
      RETURN_IF_ERROR(stream.RecordTo(recording_->fd()));
    }
    RETURN_IF_ERROR(consumer.Begin(stream));
    if (command_) {
      released_ = true;
      RETURN_IF_ERROR(command_->Release(std::move(semaphores_)));
      // A signal that came just now may have found the command still held.
      if (signal_ != 0) command_->Signal(signal_);
    }
    for (;;) {
      ASSIGN_OR_RETURN(const client::Message message, stream.Next());
      RETURN_IF_ERROR(consumer.Take(message));
      if (const auto* summary = std::get_if<client::Summary>(&message)) return *summary;
    }
  }

  // Says why the stream ended, if the caller did not bring that about.
  void ExplainEnd(const client::Summary& summary) const {
    for (const client::Summary& one : summary.hosts) ExplainEnd(one);
    if (!summary.hosts.empty()) return;
    const auto ended = [&](const std::string& how) {
      Say((summary.host.empty() ? "" : summary.host + ": ") + "the stream " + how);
    };
    const EndReason reason = summary.end_reason;
    if (reason == EndReason::kShutdown) ended("ended because tracerd is stopping");
    if (reason == EndReason::kProbesRemoved) ended("ended because its probes were removed");
    if (reason == EndReason::kRecorderRemoved) {
      ended("ended because its recorder was removed or replaced");
    }
    if (reason == EndReason::kAccessWithdrawn) ended("ended because the right to it was withdrawn");
    if (reason == EndReason::kCancelled && !control_.stopped()) ended("was ended by cancel-stream");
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
  std::optional<Output> recording_;
  const std::unique_ptr<Command> command_;  // may be null
  const bool traces_command_;               // otherwise it only says how long to trace
  std::vector<Semaphore> semaphores_;
  std::optional<client::Stream> stream_;
  bool ready_ = false;

  // Shared with the watcher's thread.
  StreamControl control_;
  std::atomic<bool> released_ = false;
  std::atomic<int> signal_ = 0;
};

}  // namespace

absl::StatusOr<int> RunStream(const Invocation& invocation, const StreamSettings& settings,
                              Needs needs, const MakeConsumer& make_consumer) {
  RETURN_IF_ERROR(CheckTarget(settings));
  for (const std::string& input : settings.playback.files) {
    if (!IsSameFile(input == "-" ? "/dev/stdin" : input, settings.output_path)) continue;
    return InvalidArgument("USAGE",
                           Quoted(settings.output_path) +
                               " is both read and written\n  name another file with --output");
  }
  ASSIGN_OR_RETURN(Output output, Output::Open(settings.output_path));
  std::unique_ptr<Command> command;
  if (!invocation.command.empty()) {
    const bool output_is_taken = settings.writes_recording
                                     ? invocation.json || output.is_standard()
                                     : invocation.format != "text" && output.is_standard();
    ASSIGN_OR_RETURN(command, Command::Hold(invocation.command, output_is_taken));
  }
  return Session(invocation, settings, std::move(output), std::move(command))
      .Run(needs, make_consumer);
}

absl::StatusOr<int> PrintStream(const Invocation& invocation, const StreamSettings& settings,
                                Needs needs) {
  return RunStream(invocation, settings, needs, [&](Output& output) {
    return std::make_unique<StreamPrinter>(output, invocation.json, settings.quote_int64);
  });
}

}  // namespace tracerd::tracectl

#include "daemon/resolver/supervisor.h"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cstring>

#include "absl/cleanup/cleanup.h"
#include "daemon/resolver/index_store.h"
#include "daemon/resolver/worker.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::resolver {
namespace {

using internal::WorkerMessage;

absl::Status Stopping() {
  return Error(absl::StatusCode::kUnavailable, "SHUTTING_DOWN", "the daemon is stopping");
}

std::string FileOf(const internal::Question& question) {
  if (question.has_stacks()) return "the files of a stack";
  const v1::Scope& scope = question.scope();
  for (const std::string& name :
       {question.file().path(), scope.file(), scope.module(), scope.vmlinux(), scope.program()}) {
    if (!name.empty()) return Quoted(name);
  }
  return scope.pids().empty() ? "the kernel's debug data" : "the target's files";
}

}  // namespace

Supervisor::Supervisor(std::string cache_dir, std::unique_ptr<Child> worker)
    : cache_dir_(std::move(cache_dir)),
      idle_until_(std::chrono::steady_clock::now() + kWorkerIdleTime),
      worker_(std::move(worker)),
      downloads_(cache_dir_) {
  if (!worker_) return;
  sockets_.insert(worker_->socket());
  reaper_ = std::thread([this] { EndWorkerWhenIdle(); });
}

Supervisor::~Supervisor() {
  Shutdown();
  {
    const std::lock_guard turn(turn_);
    destroyed_ = true;
  }
  idle_changed_.notify_all();
  if (reaper_.joinable()) reaper_.join();
}

void Supervisor::Shutdown() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  for (const int socket : sockets_) shutdown(socket, SHUT_RDWR);
}

std::optional<std::string> Supervisor::Activity() const {
  const std::lock_guard lock(mutex_);
  return activity_;
}

void Supervisor::SetActivity(std::optional<std::string> activity) {
  constexpr size_t kMaxBytes = 200;
  if (activity) activity = Printable(activity->substr(0, kMaxBytes));
  const std::lock_guard lock(mutex_);
  activity_ = std::move(activity);
}

absl::StatusOr<std::unique_ptr<Child>> Supervisor::Start(const char* mode,
                                                         std::vector<std::string> variables) {
  ASSIGN_OR_RETURN(std::unique_ptr<Child> child, Child::Start(mode, std::move(variables)));
  const std::lock_guard lock(mutex_);
  if (stopping_) return Stopping();
  sockets_.insert(child->socket());
  return child;
}

void Supervisor::End(std::unique_ptr<Child>& child) {
  {
    const std::lock_guard lock(mutex_);
    sockets_.erase(child->socket());
  }
  if (&child == &worker_) worker_pid_ = 0;
  child.reset();
}

void Supervisor::EndWorkerWhenIdle() {
  std::unique_lock turn(turn_);
  while (!destroyed_) {
    if (!worker_) {
      idle_changed_.wait(turn);
    } else if (std::chrono::steady_clock::now() < idle_until_) {
      idle_changed_.wait_until(turn, std::chrono::steady_clock::time_point(idle_until_));
    } else {
      End(worker_);
    }
  }
}

absl::StatusOr<Parcel> Supervisor::Download(const Parcel& request) {
  ASSIGN_OR_RETURN(std::vector<std::string> variables, downloads_.Prepare());
  ASSIGN_OR_RETURN(std::unique_ptr<Child> child, Start(kDownloadMode, std::move(variables)));
  const absl::Cleanup end = [&] { End(child); };
  const uint64_t deadline_ns = MonotonicNs() + kDownloadTimeS * kNsPerSecond;
  RETURN_IF_ERROR(Send(child->socket(), request, deadline_ns));
  while (true) {
    absl::StatusOr<Parcel> reply = Receive(child->socket(), deadline_ns);
    if (!reply.ok()) return WithContext(reply.status(), "the download from debuginfod failed");
    if (reply->message.kind_case() != WorkerMessage::kActivity) return reply;
    SetActivity(reply->message.activity());
  }
}

absl::StatusOr<Parcel> Supervisor::Converse(const Parcel& asked, Broker& broker) {
  uint64_t deadline_ns = MonotonicNs() + kWorkerTimeS * kNsPerSecond;
  const int socket = worker_->socket();
  const internal::Question& question = asked.message.question();
  RETURN_IF_ERROR(Send(socket, asked, deadline_ns));
  while (true) {
    ASSIGN_OR_RETURN(Parcel parcel, Receive(socket, deadline_ns));
    const WorkerMessage& message = parcel.message;
    if (message.has_answer()) return parcel;
    if (message.has_open()) {
      RETURN_IF_ERROR(Send(socket, broker.Open(message.open()), deadline_ns));
    } else if (message.kind_case() == WorkerMessage::kOpenMapped) {
      RETURN_IF_ERROR(Send(socket, broker.OpenMapped(message.open_mapped()), deadline_ns));
    } else if (message.has_download() && question.has_stacks()) {  // events would wait for it
      const absl::Status refused = FailedPrecondition("NOT_CONFIGURED", "stacks fetch no files");
      RETURN_IF_ERROR(Send(socket, Refusal(refused), deadline_ns));
    } else if (message.has_download()) {
      const uint64_t start_ns = MonotonicNs();
      absl::StatusOr<Parcel> reply = Download(parcel);
      deadline_ns += MonotonicNs() - start_ns;
      RETURN_IF_ERROR(
          Send(socket, reply.ok() ? *std::move(reply) : Refusal(reply.status()), deadline_ns));
    } else if (message.kind_case() == WorkerMessage::kLoadIndex) {
      Parcel reply{.file = OpenIndex(cache_dir_, message.load_index())};
      reply.message.mutable_opened();
      RETURN_IF_ERROR(Send(socket, reply, deadline_ns));
    } else if (message.has_store_index()) {
      StoreIndex(cache_dir_, message.store_index().build_id(), message.store_index().content());
    } else {
      SetActivity(message.activity());
    }
  }
}

absl::Status Supervisor::ExplainLoss(const absl::Status& status,
                                     const internal::Question& question) {
  const int ending = worker_->Stop();
  End(worker_);
  if (const std::lock_guard lock(mutex_); stopping_) return Stopping();
  const std::string file = FileOf(question);
  if (absl::IsDeadlineExceeded(status)) {
    return LimitExceeded(fmt::format(
        "reading {} took longer than the limit of {} s; it may be damaged", file, kWorkerTimeS));
  }
  if (WIFEXITED(ending) && WEXITSTATUS(ending) == kExitOutOfMemory) {
    return LimitExceeded(
        fmt::format("reading {} needs more memory than the limit of {}; it may be damaged", file,
                    FormatSize(kWorkerMemoryBytes)));
  }
  const char* signal = WIFSIGNALED(ending) ? sigdescr_np(WTERMSIG(ending)) : nullptr;
  return FailedPrecondition(
      "WORKER_FAILED", fmt::format("the symbol worker ended while it read {} ({})\n  the file or "
                                   "its debug data may be damaged; build or install it again",
                                   file, signal != nullptr ? signal : "it gave up"));
}

absl::StatusOr<Parcel> Supervisor::Ask(const Parcel& asked, Broker& broker) {
  const std::lock_guard turn(turn_);
  if (!reaper_.joinable()) reaper_ = std::thread([this] { EndWorkerWhenIdle(); });
  const absl::Cleanup rest = [this] {
    SetActivity(std::nullopt);
    idle_until_ = std::chrono::steady_clock::now() + kWorkerIdleTime;
    idle_changed_.notify_all();
  };
  while (true) {
    const bool fresh = worker_ == nullptr;
    if (fresh) {
      ASSIGN_OR_RETURN(worker_, Start(kWorkerMode, {}));
      worker_pid_ = worker_->pid();
    }
    absl::StatusOr<Parcel> answer = Converse(asked, broker);
    if (answer.ok()) {
      const internal::Answer& said = answer->message.answer();
      if (said.has_failure()) return FromFailure(said.failure());
      return answer;
    }
    absl::Status loss = ExplainLoss(answer.status(), asked.message.question());
    // What the worker kept from earlier questions may have been the cause.
    if (fresh || absl::IsDeadlineExceeded(answer.status())) return loss;
  }
}

}  // namespace tracerd::resolver

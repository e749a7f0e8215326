#include "client/remote_stream.h"

#include <algorithm>
#include <utility>

#include "client/to_wire.h"
#include "lib/event/timestamp.h"

namespace tracerd::client::internal {
namespace {

using namespace std::chrono_literals;

constexpr auto kFirstPause = 50ms;
constexpr auto kLongestPause = 2000ms;
constexpr auto kStopTimeout = 5s;
constexpr auto kReleaseTimeout = 1s;

// Whether the same call may succeed later.
bool IsPassing(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) ||
         absl::IsResourceExhausted(status);
}

absl::Status Interrupted() {
  return Error(absl::StatusCode::kCancelled, "CONNECTION_CLOSED", "the stream was closed");
}

class Reader : public ResponseReader {
 public:
  explicit Reader(std::shared_ptr<RemoteStream> stream) : stream_(std::move(stream)) {}
  ~Reader() override { stream_->Release(); }
  absl::Status Read(v1::SubscribeResponse& response) override { return stream_->Read(response); }

 private:
  const std::shared_ptr<RemoteStream> stream_;
};

}  // namespace

RemoteStream::RemoteStream(std::shared_ptr<Connection> connection, v1::SubscribeRequest request)
    : connection_(std::move(connection)),
      remote_(*connection_->remote()),
      request_(std::move(request)),
      ledger_(request_.target().pids_size() + request_.target().tids_size() != 0) {
  *request_.mutable_linger() = ToWire(remote_.linger);
  request_.set_compress(remote_.compress);
}

absl::StatusOr<v1::Ready> RemoteStream::Open() {
  v1::SubscribeRequest request = request_;
  if (request.count() != 0) request.set_count(request.count() - ledger_.delivered());
  if (ends_at_) {
    *request.mutable_duration() = ToWire(std::max<Clock::duration>(*ends_at_ - Clock::now(), 1ms));
  }
  ASSIGN_OR_RETURN(const v1::SubscribeResponse first, Call(request));
  RETURN_IF_ERROR(CheckReady(first));
  if (!ends_at_ && request.has_duration()) {
    ends_at_ = Clock::now() + std::chrono::seconds(request.duration().seconds()) +
               std::chrono::nanoseconds(request.duration().nanos());
  }
  // A second subscription to a recorder would repeat its history.
  request_.clear_since();
  cursor_ = first.cursor();
  ledger_.Begin(first.ready());
  {
    const std::scoped_lock lock(mutex_);
    name_ = {first.ready().stream_id(), event::ToWallNs(first.ready().daemon_start_time())};
    stop_sent_ = false;
  }
  Attach();
  return first.ready();
}

// Gives the call's first message.
absl::StatusOr<v1::SubscribeResponse> RemoteStream::Call(const v1::SubscribeRequest& request) {
  HangUp();
  ASSIGN_OR_RETURN(auto call, connection_->Subscribe(request));
  {
    const std::scoped_lock lock(mutex_);
    if (interrupted_) return Interrupted();
    call_ = std::move(call);
  }
  v1::SubscribeResponse first;
  RETURN_IF_ERROR(call_->Read(first));
  return first;
}

void RemoteStream::HangUp() {
  std::unique_lock lock(mutex_);
  const std::unique_ptr<ResponseReader> call = std::move(call_);
  attached_ = false;
  lock.unlock();
}

void RemoteStream::Attach() {
  std::unique_lock lock(mutex_);
  attached_ = true;
  if (!stopped_at_) return;
  lock.unlock();
  Stop();
}

absl::Status RemoteStream::Read(v1::SubscribeResponse& response) {
  while (!ledger_.Pop(response)) {
    if (const std::scoped_lock lock(mutex_); interrupted_) return Interrupted();
    RETURN_IF_ERROR(attached_ ? Step() : Recover());
  }
  return absl::OkStatus();
}

absl::Status RemoteStream::Step() {
  v1::SubscribeResponse message;
  const absl::Status status = call_->Read(message);
  if (status.ok()) return Take(std::move(message));
  if (absl::IsCancelled(status)) return status;
  if (!IsPassing(status)) {
    End(std::nullopt, status);
    return absl::OkStatus();
  }
  Break();
  ledger_.Tell("connection_lost", "lost the connection; trying again");
  return absl::OkStatus();
}

absl::Status RemoteStream::Take(v1::SubscribeResponse message) {
  if (!message.cursor().empty()) cursor_ = message.cursor();
  if (!message.has_summary()) {
    if (!ledger_.ShowsReboot(message)) return ledger_.Add(std::move(message));
    ledger_.Tell("rebooted", "the machine has rebooted, so the target's ids are now others'");
    End(v1::END_REASON_TARGET_EXITED);
    return absl::OkStatus();
  }
  ledger_.Settle(message.summary());
  if (message.summary().end_reason() != v1::END_REASON_SHUTDOWN || ReasonToEnd()) {
    End(message.summary().end_reason());
    return absl::OkStatus();
  }
  Release();
  Break();
  cursor_.clear();
  ledger_.OpenGap("daemon_restarted");
  return absl::OkStatus();
}

void RemoteStream::Break() {
  HangUp();
  broke_at_ = Clock::now();
}

// Returns once there is a call again, or a message for the reader.
absl::Status RemoteStream::Recover() {
  for (std::chrono::milliseconds pause = kFirstPause;; pause = std::min(2 * pause, kLongestPause)) {
    if (const auto reason = ReasonToEnd(); reason && ledger_.in_gap()) {
      End(reason, connection_->Diagnose());
      return absl::OkStatus();
    }
    absl::Status status = connection_->AwaitReady(pause);
    const bool reached = status.ok();
    if (reached) status = cursor_.empty() ? Renew() : Resume();
    if (status.ok() || absl::IsCancelled(status)) return status;
    if (!IsPassing(status) || OutOfPatience()) {
      if (const absl::Status cause = reached ? status : connection_->Diagnose(); !cause.ok()) {
        status = cause;
      }
      End(ReasonToEnd(), status);
      return absl::OkStatus();
    }
    std::unique_lock lock(mutex_);
    if (woken_.wait_for(lock, reached ? pause : 0ms, [this] { return interrupted_; })) {
      return Interrupted();
    }
  }
}

absl::Status RemoteStream::Resume() {
  v1::SubscribeRequest request;
  request.set_resume_after(cursor_);
  request.set_compress(remote_.compress);
  // Its first message is a heartbeat that is newer than the events to come, so it is not passed on.
  const absl::Status status = Call(request).status();
  if (status.ok()) {
    ledger_.Tell("resumed", "connected again; the stream goes on where it broke off");
    Attach();
  }
  if (ReasonOf(status) != "STREAM_GONE") return status;
  cursor_.clear();
  return absl::OkStatus();
}

absl::Status RemoteStream::Renew() {
  if (!ledger_.in_gap()) {
    ASSIGN_OR_RETURN(const auto daemon, connection_->GetStatus(remote_.connect_timeout));
    const bool same = name_ && event::ToWallNs(daemon.start_time()) == name_->daemon_start_ns;
    ledger_.OpenGap(same ? "stream_expired" : "daemon_restarted");
    const std::scoped_lock lock(mutex_);
    name_.reset();
    return absl::OkStatus();
  }
  const absl::Status status = Open().status();
  const v1::Target& target = request_.target();
  if (ReasonOf(status) != "NO_SUCH_PROCESS" || target.pids_size() + target.tids_size() != 1) {
    return WithContext(status, "cannot subscribe again");
  }
  End(v1::END_REASON_TARGET_EXITED);
  return absl::OkStatus();
}

// Why the stream would be over by now, had nothing broken.
std::optional<v1::EndReason> RemoteStream::ReasonToEnd() const {
  if (request_.count() != 0 && ledger_.delivered() >= request_.count()) return v1::END_REASON_COUNT;
  if (const std::scoped_lock lock(mutex_); stopped_at_) return v1::END_REASON_CANCELLED;
  if (ends_at_ && Clock::now() >= *ends_at_) return v1::END_REASON_DURATION;
  return std::nullopt;
}

bool RemoteStream::OutOfPatience() const {
  const Clock::time_point now = Clock::now();
  if (now - broke_at_ >= remote_.retry_for) return true;
  if (!ReasonToEnd()) return false;
  if (const std::scoped_lock lock(mutex_); stopped_at_ && now - *stopped_at_ >= kStopTimeout) {
    return true;
  }
  // The last events are worth waiting for only while a daemon may still be keeping them.
  return now - broke_at_ >= remote_.linger || ReasonOf(connection_->Diagnose()) == kRefusedReason;
}

void RemoteStream::End(std::optional<v1::EndReason> reason, absl::Status failure) {
  failure_ = std::move(failure);
  ledger_.Finish(reason.value_or(v1::END_REASON_UNSPECIFIED), failure_.ok());
}

void RemoteStream::Release() {
  HangUp();
  std::unique_lock lock(mutex_);
  const std::optional<StreamName> name = std::exchange(name_, std::nullopt);
  lock.unlock();
  // If this fails, the daemon frees the stream when its linger is over.
  if (name) connection_->CancelStream(*name, kReleaseTimeout).IgnoreError();
}

uint64_t RemoteStream::id() const {
  const std::scoped_lock lock(mutex_);
  return name_ ? name_->id : 0;
}

void RemoteStream::Stop() {
  std::unique_lock lock(mutex_);
  if (!stopped_at_) stopped_at_ = Clock::now();
  // Cancelled without a call, or twice, a stream is freed with its last events. If the connection
  // is broken, Attach() comes back here.
  while (attached_ && name_ && !std::exchange(stop_sent_, true)) {
    const StreamName name = *name_;
    lock.unlock();
    // A host that may be slow to connect may be slow to answer. The pings find one that is gone.
    const absl::Status status = connection_->CancelStream(
        name, std::max<std::chrono::milliseconds>(kStopTimeout, remote_.connect_timeout));
    lock.lock();
    if (!IsPassing(status)) return;
    stop_sent_ = false;
    if (Clock::now() - *stopped_at_ >= kStopTimeout ||
        woken_.wait_for(lock, 4 * kFirstPause, [this] { return interrupted_; })) {
      return;
    }
  }
}

void RemoteStream::Interrupt() {
  const std::scoped_lock lock(mutex_);
  interrupted_ = true;
  if (call_) call_->Cancel();
  woken_.notify_all();
}

std::unique_ptr<ResponseReader> ReaderOf(std::shared_ptr<RemoteStream> stream) {
  return std::make_unique<Reader>(std::move(stream));
}

}  // namespace tracerd::client::internal

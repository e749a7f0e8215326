// One stream from a remote daemon, made of as many calls as the network needs, and of as many
// subscriptions as the daemon's restarts need. It ends with one summary of them all.

#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "client/connection.h"
#include "client/stream_ledger.h"

namespace tracerd::client::internal {

class RemoteStream {
 public:
  RemoteStream(std::shared_ptr<Connection> connection, v1::SubscribeRequest request);

  // For the reading thread.
  absl::StatusOr<v1::Ready> Open();
  absl::Status Read(v1::SubscribeResponse& response);
  // Ends the call, and lets the daemon free what it keeps.
  void Release();
  // Why the summary came early, if it did.
  const absl::Status& failure() const { return failure_; }

  // For any thread.
  Connection& connection() const { return *connection_; }
  uint64_t id() const;
  // The summary comes even if the daemon cannot be reached.
  void Stop();
  // Makes Open() and Read() fail.
  void Interrupt();

 private:
  using Clock = std::chrono::steady_clock;

  absl::StatusOr<v1::SubscribeResponse> Call(const v1::SubscribeRequest& request);
  void HangUp();
  absl::Status Step();
  absl::Status Take(v1::SubscribeResponse message);
  void Break();
  absl::Status Recover();
  absl::Status Resume();
  absl::Status Renew();
  void Attach();
  void End(std::optional<v1::EndReason> reason, absl::Status failure = absl::OkStatus());
  std::optional<v1::EndReason> ReasonToEnd() const;
  bool OutOfPatience() const;

  const std::shared_ptr<Connection> connection_;
  const Remote& remote_;

  // The reading thread's.
  v1::SubscribeRequest request_;
  StreamLedger ledger_;
  std::string cursor_;  // empty once the daemon no longer has the stream
  std::optional<Clock::time_point> ends_at_;
  Clock::time_point broke_at_;
  absl::Status failure_;

  // The reading thread changes these under the lock, and may read them without.
  mutable std::mutex mutex_;
  std::unique_ptr<ResponseReader> call_;
  std::optional<StreamName> name_;  // while the daemon may have the stream
  bool attached_ = false;
  // Any thread changes these.
  std::optional<Clock::time_point> stopped_at_;
  bool stop_sent_ = false;
  bool interrupted_ = false;
  std::condition_variable woken_;
};

// Reads `stream`, and releases it when destroyed.
std::unique_ptr<ResponseReader> ReaderOf(std::shared_ptr<RemoteStream> stream);

}  // namespace tracerd::client::internal

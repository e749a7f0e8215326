// One recorder: a subscriber whose thread keeps its history, tests its triggers and writes its
// files.

#pragma once

#include <condition_variable>
#include <future>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

#include "daemon/recorders/roster.h"
#include "daemon/recorders/segments.h"
#include "daemon/recorders/trigger.h"
#include "daemon/subscriptions/hub.h"
#include "tracerd/internal/state.pb.h"

namespace tracerd::recorders {

// What its owner's rights now allow a recorder, or why they do not. May narrow the request.
using Authorizer = std::function<absl::StatusOr<probes::Caller>(const internal::StoredRecorder&,
                                                                v1::SubscribeRequest& request)>;

// Checks a normalized definition against the machine. `coming` is as for Hub::Prepare().
absl::StatusOr<subscriptions::Settings> Prepare(const v1::RecorderSpec& spec,
                                                const v1::SubscribeRequest& request,
                                                const probes::Caller& caller,
                                                subscriptions::Hub& hub,
                                                const probes::Probes* coming = nullptr);

// Thread-safe.
class Recorder {
 public:
  // `definition.spec` is normalized.
  Recorder(internal::StoredRecorder definition, subscriptions::Hub& hub, Archive& archive,
           Authorizer authorize);
  ~Recorder();

  // Subscribes with the definition as it was given. On failure, it can still be started.
  absl::Status Subscribe();

  // Starts its thread, which subscribes if need be, and again whenever the stream breaks off.
  void Start();

  // Waits for the first attempt to subscribe.
  void AwaitAttempt();

  // Records the events up to now, saves what its triggers have gathered, and ends its readers.
  void Stop(v1::EndReason reason);

  const internal::StoredRecorder& definition() const { return definition_; }
  internal::StoredRecorder ToStored() const;
  const std::string& owner() const { return definition_.identity().name(); }
  const History& history() const { return history_; }
  v1::Recorder Describe() const;
  event::Details details() const;

  // Breaks its stream off if its owner's rights no longer cover that. Returns whether it did.
  bool Review();

  // Returns once every event up to now is in a closed chunk.
  void CatchUp();

  absl::StatusOr<v1::Snapshot> SaveSnapshot();

 private:
  const v1::RecorderSpec& spec() const { return definition_.spec(); }
  v1::RecordingHeader Header() const;
  absl::Status Open(v1::SubscribeRequest request);
  bool Reopen();
  v1::Summary Pump(subscriptions::Subscriber& subscriber);
  void Take(const Message& message);
  void OnChunk(const std::shared_ptr<const Chunk>& chunk);
  void SaveCaptures(uint64_t time_ns);
  void OpenGap(const std::string& probe);
  void MarkGap(bool open);
  void NoteDisk(const absl::Status& status);
  void Run();

  const internal::StoredRecorder definition_;
  subscriptions::Hub& hub_;
  Archive& archive_;
  const Authorizer authorize_;
  History history_;

  // These belong to the thread.
  Roster roster_;
  std::vector<Trigger> triggers_;
  Segments segments_;
  std::future<void> saving_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<subscriptions::Subscriber> subscriber_;
  v1::Recorder standing_;  // its state, events, and the account of the streams that have ended
  std::set<std::string> event_words_;
  event::Details details_;
  std::string disk_problem_;
  uint64_t catch_ups_asked_ = 0;
  uint64_t catch_ups_done_ = 0;
  bool attempted_ = false;
  bool stopping_ = false;

  std::thread thread_;
};

}  // namespace tracerd::recorders

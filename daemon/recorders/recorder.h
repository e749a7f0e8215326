// One recorder: a tap that keeps its history, tests its triggers and writes its files.

#pragma once

#include <future>
#include <memory>
#include <mutex>

#include "daemon/recorders/segments.h"
#include "daemon/recorders/tap.h"
#include "daemon/recorders/trigger.h"
#include "tracerd/internal/state.pb.h"

namespace tracerd::recorders {

// What its owner's rights now allow a recorder, or why they do not. May narrow the request.
using Authorizer = std::function<absl::StatusOr<probes::Caller>(const internal::StoredRecorder&,
                                                                v1::SubscribeRequest& request)>;

// Checks a normalized definition against the machine. `coming` is as for Hub::Prepare().
absl::StatusOr<subscriptions::Settings> PrepareRecorder(const v1::RecorderSpec& spec,
                                                        const v1::SubscribeRequest& request,
                                                        const probes::Caller& caller,
                                                        subscriptions::Hub& hub,
                                                        const probes::Probes* coming = nullptr);

// Thread-safe. Stop() also saves what its triggers have gathered, and ends its readers.
class Recorder final : public Tap {
 public:
  using Spec = v1::RecorderSpec;
  using Stored = internal::StoredRecorder;
  static constexpr char kNoun[] = "recorder";
  static constexpr char kContents[] = "history";
  static constexpr char kUnknown[] = "UNKNOWN_RECORDER";

  // `definition.spec` is normalized.
  Recorder(Stored definition, subscriptions::Hub& hub, Archive& archive, Authorizer authorize);
  ~Recorder() override { Stop(v1::END_REASON_RECORDER_REMOVED); }

  const Stored& definition() const { return definition_; }
  const std::string& owner() const { return definition_.identity().name(); }
  const History& history() const { return history_; }
  v1::Recorder Describe() const;

  absl::StatusOr<v1::Snapshot> SaveSnapshot();

 private:
  absl::StatusOr<probes::Caller> Authorize(v1::SubscribeRequest& request) override;
  absl::StatusOr<subscriptions::Settings> Prepare(const v1::SubscribeRequest& request,
                                                  const probes::Caller& caller,
                                                  bool is_whole) override;
  void Take(const Message& message) override;
  void Reach(uint64_t time_ns) override;
  void Seal() override;
  void Finish(v1::EndReason reason) override;

  const Spec& spec() const { return definition_.spec(); }
  v1::RecordingHeader Header() const;
  void OnChunk(const std::shared_ptr<const Chunk>& chunk);
  void SaveCaptures(uint64_t time_ns);
  void NoteDisk(const absl::Status& status);

  const Stored definition_;
  Archive& archive_;
  const Authorizer authorize_;
  History history_;

  // These belong to the thread.
  std::vector<Trigger> triggers_;
  Segments segments_;
  std::future<void> saving_;

  mutable std::mutex disk_mutex_;
  std::string disk_problem_;
  uint64_t lost_on_disk_ = 0;
};

}  // namespace tracerd::recorders

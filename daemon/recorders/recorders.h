// The recorders that were added or declared, by name, and the streams that read them.

#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "daemon/recorders/replay.h"
#include "daemon/state/state_dir.h"

namespace tracerd::recorders {

inline constexpr size_t kMaxRecorders = 256;

// A recorder in a configuration file.
struct Declaration {
  v1::RecorderSpec spec;  // normalized
  std::string origin;     // "FILE:LINE"
};

// Thread-safe.
class Recorders {
 public:
  Recorders(subscriptions::Hub& hub, const state::StateDir& state, Authorizer authorize)
      : hub_(hub),
        state_(state),
        authorize_(std::move(authorize)),
        archive_(state.path() + "/snapshots") {}

  Archive& archive() { return archive_; }

  // Starts the recorders that are on disk.
  absl::Status Restore();

  // Process ids are in the daemon's pid namespace.
  absl::StatusOr<v1::AddRecorderResponse> Add(v1::AddRecorderRequest request,
                                              const probes::Caller& caller);
  v1::ListRecordersResponse List(const v1::ListRecordersRequest& request,
                                 const probes::Caller& caller) const;
  absl::StatusOr<v1::RemoveRecordersResponse> Remove(const v1::RemoveRecordersRequest& request,
                                                     const probes::Caller& caller);
  absl::StatusOr<std::shared_ptr<Recorder>> Find(const std::string& name,
                                                 const probes::Caller& caller) const;

  std::vector<std::shared_ptr<Recorder>> All() const;

  // The owner of the recorder or the snapshots that have this name, or "".
  std::string OwnerOf(const std::string& name) const;

  // Whether those that are new could start, once `coming` are the configured probes.
  absl::Status Check(const std::vector<Declaration>& declarations, const probes::Probes& coming);

  // Makes these the configured recorders, and leaves alone those that have not changed.
  void Declare(const std::vector<Declaration>& declarations, v1::ReloadResponse& report);

  absl::StatusOr<std::shared_ptr<Replay>> OpenReplay(const v1::SubscribeRequest& request,
                                                     const subscriptions::Caller& caller);

  // Stops all of them, and refuses new ones.
  void Shutdown();

 private:
  struct Entry {
    std::shared_ptr<Recorder> recorder;
    std::string declared_in;
  };
  using Entries = std::map<std::string, Entry>;

  static v1::Recorder Describe(const Entry& entry);
  Entries Current() const;
  absl::Status Save(const Entries& entries) const;
  void Install(Entries entries, v1::EndReason reason = v1::END_REASON_RECORDER_REMOVED);

  subscriptions::Hub& hub_;
  const state::StateDir& state_;
  const Authorizer authorize_;
  Archive archive_;
  std::mutex edit_mutex_;  // held through a whole change
  bool stopping_ = false;
  mutable std::mutex mutex_;
  Entries entries_;
};

}  // namespace tracerd::recorders

// The recorders that were added or declared, by name, and the streams that read them.

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "daemon/recorders/collection.h"
#include "daemon/recorders/replay.h"

namespace tracerd::recorders {

using Declaration = Declared<v1::RecorderSpec>;

// Thread-safe.
class Recorders final : public Collection<Recorder> {
 public:
  Recorders(subscriptions::Hub& hub, const state::StateDir& state, Authorizer authorize)
      : hub_(hub),
        state_(state),
        authorize_(std::move(authorize)),
        archive_(state.path() + "/snapshots") {}
  ~Recorders() override { Shutdown(); }  // while the archive is still there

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

  // The owner of the recorder or the snapshots that have this name, or "".
  std::string OwnerOf(const std::string& name) const;

  absl::StatusOr<std::shared_ptr<Replay>> OpenReplay(const v1::SubscribeRequest& request,
                                                     const subscriptions::Caller& caller);

 private:
  static v1::Recorder Describe(const Entry& entry);

  std::shared_ptr<Recorder> Make(Stored definition) override;
  bool Sees(const probes::Caller& caller, const Recorder& recorder) const override;
  absl::Status Rehearse(const Spec& spec, const probes::Probes& coming) override;
  absl::Status Write(const std::vector<Stored>& definitions) const override;
  bool MayTake(const std::string& name, const probes::Caller& caller) override;
  absl::Status SetOwner(const std::string& name, const std::string& owner) override;

  subscriptions::Hub& hub_;
  const state::StateDir& state_;
  const Authorizer authorize_;
  Archive archive_;
};

}  // namespace tracerd::recorders

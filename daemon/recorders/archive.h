// The snapshots and segments on the daemon's disk, and their quotas.

#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "daemon/recorders/history.h"
#include "lib/base/fd.h"
#include "tracerd/v1/recording.pb.h"

namespace tracerd::recorders {

// For each recorder, of snapshots and of segments. Beyond it the oldest are deleted.
inline constexpr size_t kMaxFiles = 10'000;

// Thread-safe. The folder is all the state that there is.
class Archive {
 public:
  explicit Archive(std::string folder);

  // Writes a whole snapshot, without its oldest chunks if it would not fit the quota by itself.
  absl::StatusOr<v1::Snapshot> Save(v1::RecordingHeader header, Chunks chunks,
                                    const History& history, uint64_t quota_bytes);

  // Whose the files under a recorder's name are, also once that recorder has gone. "" is nobody's.
  absl::Status SetOwner(const std::string& recorder, const std::string& owner);
  std::string OwnerOf(const std::string& recorder) const;

  struct NewFile {
    std::string path;
    UniqueFd fd;
  };

  // Deletes the recorder's oldest segments until the others take at most `room_bytes`.
  absl::StatusOr<NewFile> BeginSegment(const std::string& recorder, uint64_t room_bytes);

  // Says of a recorder's name whether its files count. The others are as if they were not there.
  using Admit = std::function<bool(const std::string& recorder)>;

  v1::ListSnapshotsResponse List(const v1::ListSnapshotsRequest& request,
                                 const Admit& admit = {}) const;
  absl::StatusOr<UniqueFd> Open(const std::string& id, const Admit& admit) const;
  absl::StatusOr<v1::RemoveSnapshotsResponse> Remove(const v1::RemoveSnapshotsRequest& request,
                                                     const Admit& admit);

 private:
  // Oldest first, with all but what a header says.
  std::vector<v1::Snapshot> Scan(const Admit& admit = {}) const;
  absl::StatusOr<std::string> MakeRoom(const std::string& recorder, bool segment,
                                       uint64_t room_bytes);
  absl::Status Unknown(const std::string& id) const;

  const std::string folder_;
  std::mutex mutex_;  // for changes
};

}  // namespace tracerd::recorders

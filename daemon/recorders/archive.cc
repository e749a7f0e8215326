#include "daemon/recorders/archive.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <set>

#include "absl/time/time.h"
#include "daemon/state/state_dir.h"
#include "lib/base/text.h"
#include "lib/event/timestamp.h"
#include "lib/recording/header.h"

namespace tracerd::recorders {
namespace {

// A file is named RECORDER-TIME.trc or RECORDER-TIME-segment.trc.
constexpr char kTimeFormat[] = "-%Y-%m-%dT%H%M%E3SZ";
constexpr size_t kTimeBytes = sizeof "-2026-01-02T030405.678Z" - 1;
constexpr std::string_view kSegment = "-segment";
constexpr std::string_view kExtension = ".trc";

bool IsSegment(const v1::Snapshot& snapshot) {
  return snapshot.kind() == v1::SNAPSHOT_KIND_SEGMENT;
}

std::optional<v1::Snapshot> FromName(std::string_view name) {
  if (!name.ends_with(kExtension) || !IsUtf8(name)) return std::nullopt;
  name.remove_suffix(kExtension.size());
  v1::Snapshot snapshot;
  snapshot.set_id(std::string(name));
  if (name.ends_with(kSegment)) {
    name.remove_suffix(kSegment.size());
    snapshot.set_kind(v1::SNAPSHOT_KIND_SEGMENT);
  }
  absl::Time time;
  if (name.size() <= kTimeBytes ||
      !absl::ParseTime(kTimeFormat, std::string(name.substr(name.size() - kTimeBytes)), &time,
                       nullptr)) {
    return std::nullopt;
  }
  snapshot.set_recorder(std::string(name.substr(0, name.size() - kTimeBytes)));
  *snapshot.mutable_create_time() = event::ToTimestamp(absl::ToUnixNanos(time));
  return snapshot;
}

void AddHeader(const v1::RecordingHeader& header, v1::Snapshot& snapshot) {
  snapshot.set_kind(header.kind());
  if (header.has_event_count()) snapshot.set_event_count(header.event_count());
  if (header.has_firing()) *snapshot.mutable_firing() = header.firing();
}

}  // namespace

Archive::Archive(std::string folder) : folder_(std::move(folder)) {
  for (const std::string& name : ListDirectory(folder_).value_or(std::vector<std::string>())) {
    if (name.ends_with(".trc.new")) unlink((folder_ + "/" + name).c_str());  // a crash left it
  }
}

std::vector<v1::Snapshot> Archive::Scan(const Admit& admit) const {
  std::vector<v1::Snapshot> snapshots;
  for (const std::string& name : ListDirectory(folder_).value_or(std::vector<std::string>())) {
    std::optional<v1::Snapshot> snapshot = FromName(name);
    const std::string path = folder_ + "/" + name;
    struct stat info {};
    if (!snapshot || lstat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) continue;
    if (admit && !admit(snapshot->recorder())) continue;
    snapshot->set_path(ToUtf8(path));
    snapshot->set_size_bytes(info.st_size);
    snapshots.push_back(*std::move(snapshot));
  }
  std::ranges::stable_sort(snapshots, std::less(), [](const v1::Snapshot& snapshot) {
    return event::ToWallNs(snapshot.create_time());
  });
  return snapshots;
}

absl::Status Archive::SetOwner(const std::string& recorder, const std::string& owner) {
  if (owner == OwnerOf(recorder)) return absl::OkStatus();
  mkdir(folder_.c_str(), 0700);  // the next step names any failure
  return state::WriteDurably(fmt::format("{}/.{}.owner", folder_, recorder),
                             std::array<std::string_view, 1>{owner});
}

std::string Archive::OwnerOf(const std::string& recorder) const {
  return ReadFile(fmt::format("{}/.{}.owner", folder_, recorder)).value_or("");
}

// Gives the name of the new file.
absl::StatusOr<std::string> Archive::MakeRoom(const std::string& recorder, bool segment,
                                              uint64_t room_bytes) {
  if (mkdir(folder_.c_str(), 0700) != 0 && errno != EEXIST) {
    return ErrnoError(errno, "cannot make " + Quoted(folder_));
  }
  std::vector<v1::Snapshot> own = Scan();
  std::erase_if(own, [&](const v1::Snapshot& one) {
    return one.recorder() != recorder || IsSegment(one) != segment;
  });
  uint64_t bytes = 0;
  for (size_t newer = 0; newer < own.size(); ++newer) {
    const v1::Snapshot& one = own[own.size() - 1 - newer];
    bytes += one.size_bytes();
    if (bytes <= room_bytes && newer + 1 < kMaxFiles) continue;
    unlink(fmt::format("{}/{}{}", folder_, one.id(), kExtension).c_str());
  }
  for (absl::Time time = absl::FromUnixNanos(WallNs());; time += absl::Milliseconds(1)) {
    const std::string name =
        fmt::format("{}{}{}{}", recorder, absl::FormatTime(kTimeFormat, time, absl::UTCTimeZone()),
                    segment ? kSegment : "", kExtension);
    if (access((folder_ + "/" + name).c_str(), F_OK) != 0) return name;
  }
}

absl::StatusOr<v1::Snapshot> Archive::Save(v1::RecordingHeader header, Chunks chunks,
                                           const History& history, uint64_t quota_bytes) {
  constexpr uint64_t kSlackBytes = 256;  // for the numbers that are filled in below
  uint64_t bytes = recording::EncodeHeader(header).size() +
                   history.LastChunk(SummaryOf(chunks)).size() + kSlackBytes;
  auto first = chunks.end();
  while (first != chunks.begin() && bytes + first[-1]->bytes.size() <= quota_bytes) {
    bytes += (*--first)->bytes.size();
  }
  if (bytes > quota_bytes || (first == chunks.end() && !chunks.empty())) {
    return LimitExceeded("not even the latest events fit the recorder's quota");
  }
  chunks.erase(chunks.begin(), first);
  const v1::Summary summary = SummaryOf(chunks);
  header.set_event_count(summary.delivered());
  if (!chunks.empty()) *header.mutable_start_time() = event::ToTimestamp(chunks[0]->opened_wall_ns);

  const std::string head = recording::EncodeHeader(header);
  const std::string tail = history.LastChunk(summary);
  std::vector<std::string_view> parts = {head};
  for (const auto& chunk : chunks) parts.push_back(chunk->bytes);
  parts.push_back(tail);

  const std::scoped_lock lock(mutex_);
  ASSIGN_OR_RETURN(const std::string name, MakeRoom(header.recorder(), false, quota_bytes - bytes));
  RETURN_IF_ERROR(state::WriteDurably(folder_ + "/" + name, parts));
  v1::Snapshot snapshot = FromName(name).value_or(v1::Snapshot());
  snapshot.set_path(ToUtf8(folder_ + "/" + name));
  for (const std::string_view part : parts) {
    snapshot.set_size_bytes(snapshot.size_bytes() + part.size());
  }
  AddHeader(header, snapshot);
  return snapshot;
}

absl::StatusOr<Archive::NewFile> Archive::BeginSegment(const std::string& recorder,
                                                       uint64_t room_bytes) {
  const std::scoped_lock lock(mutex_);
  ASSIGN_OR_RETURN(const std::string name, MakeRoom(recorder, true, room_bytes));
  NewFile file{folder_ + "/" + name};
  file.fd.Reset(open(file.path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file.fd.valid()) return ErrnoError(errno, "cannot write " + Quoted(file.path));
  return file;
}

v1::ListSnapshotsResponse Archive::List(const v1::ListSnapshotsRequest& request,
                                        const Admit& admit) const {
  v1::ListSnapshotsResponse response;
  for (v1::Snapshot& snapshot : Scan(admit)) {
    const auto matches = [&](const std::string& glob) {
      return GlobMatch(glob, snapshot.id()) || GlobMatch(glob, snapshot.recorder());
    };
    if (!request.globs().empty() && std::ranges::none_of(request.globs(), matches)) continue;
    const auto file =
        OpenFile(fmt::format("{}/{}{}", folder_, snapshot.id(), kExtension), O_RDONLY);
    if (!file.ok()) continue;
    if (const auto header = recording::ReadHeader(file->get()); header.ok()) {
      AddHeader(*header, snapshot);
    }
    *response.add_snapshots() = std::move(snapshot);
  }
  return response;
}

absl::Status Archive::Unknown(const std::string& id) const {
  return NotFound(
      "UNKNOWN_SNAPSHOT",
      fmt::format("no snapshot within your rights {} {}\n  `tracectl list-snapshots` shows them",
                  IsGlob(id) ? "matches" : "has the id", Quoted(id)));
}

absl::StatusOr<UniqueFd> Archive::Open(const std::string& id, const Admit& admit) const {
  if (std::ranges::count(Scan(admit), id, &v1::Snapshot::id) == 0) return Unknown(id);
  return OpenFile(fmt::format("{}/{}{}", folder_, id, kExtension), O_RDONLY | O_NOFOLLOW);
}

absl::StatusOr<v1::RemoveSnapshotsResponse> Archive::Remove(
    const v1::RemoveSnapshotsRequest& request, const Admit& admit) {
  if (request.globs().empty()) {
    return InvalidArgument("BAD_REQUEST", "no snapshot was named\n  '*' removes all of them");
  }
  const std::scoped_lock lock(mutex_);
  const std::vector<v1::Snapshot> all = Scan(admit);
  std::set<std::string> doomed;
  for (const std::string& glob : request.globs()) {
    bool any = request.if_exists();
    for (const v1::Snapshot& snapshot : all) {
      if (!GlobMatch(glob, snapshot.id())) continue;
      doomed.insert(snapshot.id());
      any = true;
    }
    if (!any) return Unknown(glob);
  }
  v1::RemoveSnapshotsResponse response;
  for (const std::string& id : doomed) {
    const std::string path = fmt::format("{}/{}{}", folder_, id, kExtension);
    if (unlink(path.c_str()) != 0) return ErrnoError(errno, "cannot delete " + Quoted(path));
    response.add_ids(id);
  }
  return response;
}

}  // namespace tracerd::recorders

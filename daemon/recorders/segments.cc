#include "daemon/recorders/segments.h"

#include "lib/event/timestamp.h"

namespace tracerd::recorders {

absl::Status Segments::Begin(v1::RecordingHeader header) {
  header.set_kind(v1::SNAPSHOT_KIND_SEGMENT);
  ASSIGN_OR_RETURN(Archive::NewFile fresh,
                   archive_.BeginSegment(spec_.name(), spec_.quota_bytes() - spec_.rotate_bytes()));
  auto file = recording::FileWriter::Start(std::move(fresh.fd), header);
  if (!file.ok()) {
    unlink(fresh.path.c_str());
    return file.status();
  }
  file_.emplace(*std::move(file));
  path_ = std::move(fresh.path);
  summary_.Clear();
  summary_.set_lost(unfiled_);
  summary_.set_complete(unfiled_ == 0);
  if (unfiled_ == 0) return absl::OkStatus();
  v1::SubscribeResponse message;
  *message.mutable_lost()->mutable_time() = event::ToTimestamp(WallNs());
  message.mutable_lost()->set_count(std::exchange(unfiled_, 0));
  message.mutable_lost()->set_stage(v1::LOSS_STAGE_DISK);
  file_->Append(recording::EncodeChunk({message})).IgnoreError();  // the writer then owes it
  return absl::OkStatus();
}

absl::Status Segments::Append(const Chunk& chunk,
                              const std::function<v1::RecordingHeader()>& header) {
  if (file_ && (file_->size_bytes() + chunk.bytes.size() > spec_.rotate_bytes() ||
                file_->broken() || access(path_.c_str(), F_OK) != 0)) {
    Finish().IgnoreError();
  }
  if (!file_) {
    v1::RecordingHeader fresh = header();
    *fresh.mutable_start_time() = event::ToTimestamp(chunk.opened_wall_ns);
    if (absl::Status begun = Begin(std::move(fresh)); !begun.ok()) {
      unfiled_ += chunk.tally.events + chunk.tally.lost;
      lost_events_ += chunk.tally.events;
      return begun;
    }
  }
  summary_.set_delivered(summary_.delivered() + chunk.tally.events);
  summary_.set_lost(summary_.lost() + chunk.tally.lost);
  if (chunk.tally.lost != 0 || chunk.tally.has_gap) summary_.set_complete(false);
  absl::Status written = file_->Append(chunk.bytes);
  if (!written.ok()) lost_events_ += chunk.tally.events;
  return written;
}

absl::Status Segments::Finish() {
  if (!file_) return absl::OkStatus();
  return std::exchange(file_, std::nullopt)->Finish(history_.LastChunk(summary_));
}

}  // namespace tracerd::recorders

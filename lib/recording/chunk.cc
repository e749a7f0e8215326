#include "lib/recording/chunk.h"

#include <google/protobuf/io/coded_stream.h>

#include "lib/base/bytes.h"
#include "lib/event/timestamp.h"
#include "lib/recording/frame.h"

namespace tracerd::recording {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

constexpr size_t kFullChunkBytes = 1 << 20;
constexpr size_t kMaxMessageBytes = 4 << 20;
constexpr uint8_t kMessageTag = 0x0a;  // RecordingChunk.messages

void AppendMessage(const v1::SubscribeResponse& message, std::string& content) {
  uint8_t prefix[16] = {kMessageTag};
  const uint8_t* end = CodedOutputStream::WriteVarint64ToArray(message.ByteSizeLong(), prefix + 1);
  content.append(reinterpret_cast<const char*>(prefix), end - prefix);
  message.AppendToString(&content);
}

std::string Encoded(const v1::SubscribeResponse& message) {
  std::string content;
  AppendMessage(message, content);
  return content;
}

absl::Status BadChunk() {
  return Error(absl::StatusCode::kDataLoss, "BAD_RECORDING", "a chunk is damaged");
}

}  // namespace

GapKey KeyOf(const v1::Gap& gap) { return {gap.probe(), event::ToWallNs(gap.from())}; }

bool ChunkEncoder::full() const { return content_.size() >= kFullChunkBytes; }

void ChunkEncoder::Add(const v1::SubscribeResponse& message) {
  if (message.has_ready() || message.has_heartbeat()) return;
  if (content_.empty()) {
    for (const auto& [key, gap] : open_gaps_) content_ += gap;
    tally_.has_gap = !open_gaps_.empty();
  }
  if (message.has_schema()) {
    schemas_[message.schema().id()] = Encoded(message);
    schemas_in_chunk_.insert(message.schema().id());
  } else if (message.has_batch()) {
    AddBatch(message.batch());
  } else if (message.has_lost()) {
    tally_.lost += message.lost().count();
  } else if (message.has_gap()) {
    tally_.has_gap = true;
    open_gaps_.erase(KeyOf(message.gap()));
    if (!message.gap().has_to()) open_gaps_.emplace(KeyOf(message.gap()), Encoded(message));
  }
  AppendMessage(message, content_);
}

void ChunkEncoder::AddBatch(const v1::Batch& batch) {
  const v1::Columns& columns = batch.columns();
  for (const v1::Table& table : columns.tables()) {
    if (schemas_in_chunk_.insert(table.schema_id()).second) content_ += schemas_[table.schema_id()];
  }
  if (const std::string& times = columns.mono_ns(); times.size() >= sizeof(uint64_t)) {
    const auto wall_ns = [&](size_t offset) {
      return event::ToWallNs(Load<uint64_t>(times.data() + offset), columns.wall_offset_ns());
    };
    if (tally_.events == 0) tally_.first_wall_ns = wall_ns(0);
    tally_.last_wall_ns = wall_ns(times.size() - sizeof(uint64_t));
  }
  tally_.events += batch.count();
}

std::string ChunkEncoder::Close() {
  if (content_.empty()) return "";
  std::string content;
  content.swap(content_);
  schemas_in_chunk_.clear();
  tally_ = {};
  return EncodeFrame(FrameKind::kChunk, content);
}

std::string ChunkEncoder::LastChunk(const v1::Summary& summary) const {
  std::string content;
  // These tell a reader the fields of events that never came. No batch depends on them.
  for (const auto& [id, schema] : schemas_) {
    if (content.size() < kMaxContentBytes / 4) content += schema;
  }
  for (const auto& [key, gap] : open_gaps_) content += gap;
  v1::SubscribeResponse message;
  *message.mutable_summary() = summary;
  AppendMessage(message, content);
  return EncodeFrame(FrameKind::kChunk, content);
}

std::string EncodeChunk(const std::vector<v1::SubscribeResponse>& messages) {
  std::string content;
  for (const v1::SubscribeResponse& message : messages) AppendMessage(message, content);
  return EncodeFrame(FrameKind::kChunk, content);
}

absl::StatusOr<std::vector<v1::SubscribeResponse>> DecodeChunk(std::string_view chunk) {
  const std::optional<FrameHead> head = DecodeFrameHead(chunk);
  if (!head || head->kind != FrameKind::kChunk) return BadChunk();
  RETURN_IF_ERROR(CheckVersion(*head));
  const std::optional<std::string> content = DecodePayload(*head, chunk.substr(kFrameHeadBytes));
  if (!content) return BadChunk();
  std::vector<v1::SubscribeResponse> messages;
  for (std::string_view rest = *content; !rest.empty();) {
    RETURN_IF_ERROR(TakeMessage(rest, messages.emplace_back()));
  }
  return messages;
}

absl::Status TakeMessage(std::string_view& content, v1::SubscribeResponse& message) {
  CodedInputStream input(reinterpret_cast<const uint8_t*>(content.data()),
                         static_cast<int>(content.size()));
  uint32_t size = 0;
  if (input.ReadTag() != kMessageTag || !input.ReadVarint32(&size)) return BadChunk();
  content.remove_prefix(input.CurrentPosition());
  if (size > content.size() || size > kMaxMessageBytes ||
      !message.ParseFromArray(content.data(), static_cast<int>(size))) {
    return BadChunk();
  }
  content.remove_prefix(size);
  return absl::OkStatus();
}

}  // namespace tracerd::recording

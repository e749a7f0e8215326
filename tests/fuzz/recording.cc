// Input: a recording's header, a chunk, and raw bytes that follow them in the file. The first two
// get sound frames here, because a fuzzer cannot guess a checksum.

#include "client/tracectl/output/aggregate_json.h"
#include "client/tracectl/output/event_formatter.h"
#include "lib/recording/frame.h"
#include "tests/fuzz/target.h"
#include "tracerd/client/stream.h"
#include "tracerd/v1/recording.pb.h"

namespace tracerd::fuzz {
namespace {

// Returns whether the recording is complete.
bool Print(const client::Playback& playback) {
  absl::StatusOr<client::Stream> stream = client::Stream::Play(playback);
  if (!stream.ok()) return false;
  const auto text = tracectl::MakeTextFormatter();
  const auto json = tracectl::MakeJsonFormatter(false);
  uint64_t events = 0;
  while (true) {
    const absl::StatusOr<client::Message> message = stream->Next();
    if (!message.ok()) return false;
    if (const auto* summary = std::get_if<client::Summary>(&*message)) {
      Require(summary->delivered == events, "the summary counts what was delivered");
      return summary->complete;
    }
    if (const auto* result = std::get_if<client::Aggregate>(&*message)) {
      const std::string line = tracectl::Record(*result).Line();
      Require(line.find('\x1b') == std::string::npos, "no escape reaches a terminal");
      events += result->count;
    }
    if (const auto* batch = std::get_if<client::Batch>(&*message)) {
      tracectl::TextBuffer out;
      text->Append(*batch, out);
      json->Append(*batch, out);
      Require(out.view().find('\x1b') == std::string_view::npos, "no escape reaches a terminal");
      events += batch->size();
    }
  }
}

}  // namespace

std::vector<const google::protobuf::Message*> PartTypes() {
  return {&v1::RecordingHeader::default_instance(), &v1::RecordingChunk::default_instance(),
          nullptr};
}

bool Run(const Parts& parts) {
  const auto header = Parse<v1::RecordingHeader>(parts[0]);
  const auto chunk = Parse<v1::RecordingChunk>(parts[1]);
  if (!header || !chunk) return false;
  const UniqueFd file = MemoryFile(
      recording::EncodeFrame(recording::FrameKind::kHeader, header->SerializeAsString()) +
      recording::EncodeFrame(recording::FrameKind::kChunk, chunk->SerializeAsString()) + parts[2]);
  const std::string path = PathOfFd(file.get());
  client::ReadRecordingInfo(path).IgnoreError();
  Print({.files = {path}, .filter = "n != 2", .from = std::chrono::nanoseconds(1)});
  Print({.files = {path},
         .aggregation = client::Aggregation{.by = {"n", "comm", "probe"},
                                            .measures = {{.field = "n", .histogram = true}},
                                            .interval = std::chrono::seconds(1),
                                            .max_keys = 2}});
  return Print({.files = {path}});
}

}  // namespace tracerd::fuzz

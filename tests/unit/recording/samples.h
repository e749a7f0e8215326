// Small streams and recordings with known contents.

#pragma once

#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <string>
#include <vector>

#include "lib/base/fd.h"
#include "lib/event/batch_builder.h"
#include "lib/recording/chunk.h"
#include "lib/recording/header.h"
#include "tracerd/client/stream.h"

namespace tracerd::recording {

inline v1::SubscribeResponse Parse(const std::string& text) {
  v1::SubscribeResponse message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

inline v1::SubscribeResponse SchemaOf(const std::string& probe, uint32_t id = 1) {
  return Parse("schema { id: " + std::to_string(id) + " probe: '" + probe + R"('
      fields { name: "n" type { kind: KIND_INT size: 8 } }
      fields { name: "text" type { kind: KIND_STRING } } })");
}

// Event n happens at n seconds, in thread 100 + n % 2. Its text is missing if 5 divides n.
inline v1::SubscribeResponse Hits(uint64_t first, uint64_t count, const std::string& text = "t",
                                  uint32_t schema_id = 1) {
  event::BatchBuilder builder;
  const uint32_t table = builder.AddTable(SchemaOf("", schema_id).schema());
  for (uint64_t n = first; n < first + count; ++n) {
    v1::Task task;
    task.set_pid(100);
    task.set_tid(100 + n % 2);
    const std::string own = text + std::to_string(n);
    const uint8_t status = n % 5 == 0 ? uint8_t{v1::MISSING_REASON_NULL_POINTER} : event::kWhole;
    const event::Cell cells[] = {{.bits = n}, {.bytes = own, .status = status}};
    builder.Add(table, n * kNsPerSecond, 0, task.tid(), task, cells);
  }
  v1::SubscribeResponse message;
  builder.Finish(0, *message.mutable_batch());
  return message;
}

inline v1::Summary Delivered(uint64_t events) {
  v1::Summary summary;
  summary.set_delivered(events);
  summary.set_complete(true);
  return summary;
}

inline std::string Header() { return EncodeHeader({}); }

// A whole recording, with each message in a chunk of its own.
inline std::string RecordingOf(const std::vector<v1::SubscribeResponse>& messages) {
  std::string bytes = Header();
  ChunkEncoder encoder;
  uint64_t events = 0;
  for (const v1::SubscribeResponse& message : messages) {
    encoder.Add(message);
    events += encoder.tally().events;
    bytes += encoder.Close();
  }
  return bytes + encoder.LastChunk(Delivered(events));
}

inline UniqueFd MemoryFile(std::string_view bytes = "") {
  UniqueFd file(memfd_create("recording", MFD_CLOEXEC));
  EXPECT_EQ(WriteAll(file.get(), bytes), 0);
  return file;
}

struct Played {
  absl::Status status;
  std::vector<int64_t> numbers;
  std::vector<std::string> texts;    // "probe:text"
  std::vector<std::string> records;  // such as "gap open", "lost 3" and a notice's code
  client::Summary summary;
};

inline void Note(const client::Message& message, Played& played) {
  if (const auto* batch = std::get_if<client::Batch>(&message)) {
    for (const client::Event& event : *batch) {
      if (event.schema().fields.size() != 2) continue;
      played.numbers.push_back(event.field(0).AsInt().value_or(-1));
      played.texts.push_back(event.probe() + ":" +
                             std::string(event.field(1).AsBytes().value_or("-")));
    }
  } else if (const auto* gap = std::get_if<client::Gap>(&message)) {
    played.records.emplace_back(gap->to ? "gap closed" : "gap open");
  } else if (const auto* lost = std::get_if<client::Lost>(&message)) {
    played.records.push_back("lost " + std::to_string(lost->count));
  } else if (const auto* notice = std::get_if<client::Notice>(&message)) {
    played.records.push_back(notice->code);
  }
}

inline Played Play(std::string_view bytes, client::Playback playback = {}) {
  const UniqueFd file = MemoryFile(bytes);
  playback.files = {PathOfFd(file.get())};
  absl::StatusOr<client::Stream> stream = client::Stream::Play(playback);
  Played played{stream.status()};
  while (played.status.ok()) {
    const absl::StatusOr<client::Message> message = stream->Next();
    played.status = message.status();
    if (!message.ok()) break;
    Note(*message, played);
    if (const auto* summary = std::get_if<client::Summary>(&*message)) {
      played.summary = *summary;
      break;
    }
  }
  return played;
}

}  // namespace tracerd::recording

#include "client/tracectl/exports/ctf.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "client/tracectl/analysis.h"
#include "client/tracectl/exports/ctf_event.h"
#include "lib/base/fd.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

constexpr uint32_t kMagic = 0xc1fc1fc1;
constexpr size_t kPacketBytes = 256 << 10;
constexpr size_t kMostStreams = 256;
constexpr size_t kMostClasses = 1 << 20;
constexpr std::string_view kSignature = "/* CTF 1.8 */\n/* Written by tracectl. */\n";

constexpr std::string_view kLayout = R"(
trace {{
  major = 1; minor = 8; byte_order = le;
  packet.header := struct {{ u32 magic; u32 stream_id; u64 stream_instance_id; }};
}};
env {{
  tracer_name = "tracerd"; hostname = {}; kernel_release = {};
}};
clock {{ name = realtime; freq = 1000000000; absolute = true; }};
typealias integer {{ size = 64; align = 8; signed = false; map = clock.realtime.value; }} := moment;
stream {{
  id = 0;
  packet.context := struct {{
    moment timestamp_begin; moment timestamp_end; u64 content_size; u64 packet_size;
    u64 events_discarded;
  }};
  event.header := struct {{ u32 id; moment timestamp; }};
  event.context := {};
}};
)";

struct PacketHead {
  uint32_t magic = kMagic;
  uint32_t stream_class = 0;
  uint64_t stream = 0;
  uint64_t begin_ns = 0;
  uint64_t end_ns = 0;
  uint64_t content_bits = 0;
  uint64_t packet_bits = 0;
  uint64_t discarded = 0;  // in this stream so far
};

template <typename T>
std::string_view BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

uint64_t NsOf(client::Time time) { return std::max<int64_t>(time.time_since_epoch().count(), 0); }

// Time never goes back within one of these.
struct DataStream {
  Output file;
  PacketHead head;
  std::string events;

  absl::Status EndPacket() {
    head.content_bits = head.packet_bits = 8 * (sizeof head + events.size());
    RETURN_IF_ERROR(file.Write(BytesOf(head)));
    head.begin_ns = head.end_ns;
    return file.Write(std::exchange(events, {}));
  }
};

absl::Status ClearFolder(const std::string& folder) {
  if (mkdir(folder.c_str(), 0777) == 0) return absl::OkStatus();
  if (errno != EEXIST) return ErrnoError(errno, "cannot make the folder " + Quoted(folder));
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(folder));
  const auto is_ours = [](const std::string& name) {
    return name == "metadata" || GlobMatch("stream_[0-9]*", name);
  };
  if (!names.empty() && (!std::ranges::all_of(names, is_ours) ||
                         !ReadFile(folder + "/metadata").value_or("").starts_with(kSignature))) {
    return FailedPrecondition("FOLDER_NOT_EMPTY",
                              Quoted(folder) + " holds other files\n  name a new or empty folder");
  }
  for (const std::string& name : names) {
    const std::string path = fmt::format("{}/{}", folder, name);
    if (unlink(path.c_str()) != 0) return ErrnoError(errno, "cannot remove " + Quoted(path));
  }
  return absl::OkStatus();
}

class CtfWriter : public Analysis {
 public:
  CtfWriter(Output& output, std::string folder)
      : Analysis(output, false), folder_(std::move(folder)) {}

  absl::Status Begin(client::Stream& stream) override {
    RETURN_IF_ERROR(ClearFolder(folder_));
    ASSIGN_OR_RETURN(metadata_, Output::Open(folder_ + "/metadata"));
    const client::RecordingInfo info = stream.recording().value_or(client::RecordingInfo());
    return metadata_.Write(fmt::format("{}{}", kSignature, kCtfTypes) +
                           fmt::format(kLayout, CtfQuoted(info.host),
                                       CtfQuoted(info.kernel_release), kCtfCommonContext));
  }

  absl::Status Take(const client::Message& message) override {
    if (const auto* lost = std::get_if<client::Lost>(&message)) {
      if (streams_.empty()) RETURN_IF_ERROR(StreamFor(NsOf(lost->time)).status());
      // A reader tells a loss from the difference between two packets.
      RETURN_IF_ERROR(streams_[0].EndPacket());
      streams_[0].head.discarded += lost->count;
    }
    return Analysis::Take(message);
  }

 private:
  absl::Status OnBatch(const client::Batch& batch) override {
    for (const client::Event& event : batch) {
      ASSIGN_OR_RETURN(const uint32_t id, Encode(event));
      const uint64_t ns = NsOf(event.time());
      ASSIGN_OR_RETURN(DataStream* const stream, StreamFor(ns));
      stream->head.end_ns = ns;
      stream->events.append(BytesOf(id)).append(BytesOf(ns)).append(encoded_.bytes());
      if (stream->events.size() >= kPacketBytes) RETURN_IF_ERROR(stream->EndPacket());
    }
    return absl::OkStatus();
  }

  absl::Status Finish(const client::Summary&) override {
    for (DataStream& stream : streams_) RETURN_IF_ERROR(stream.EndPacket());
    return absl::OkStatus();
  }

  // Gives the id of its class.
  absl::StatusOr<uint32_t> Encode(const client::Event& event) {
    encoded_.Encode(event, false);
    const auto [entry, is_new] =
        classes_.try_emplace(std::pair(&event.schema(), encoded_.shape()), classes_.size());
    if (!is_new) return entry->second;
    if (classes_.size() > kMostClasses) {
      return LimitExceeded(fmt::format(
          "the events pass the limit of {} CTF classes\n  select fewer of them", kMostClasses));
    }
    encoded_.Encode(event, true);
    RETURN_IF_ERROR(metadata_.Write(
        fmt::format("event {{\n  name = {}; id = {}; stream_id = 0;\n{}}};\n",
                    CtfQuoted(event.probe()), entry->second, encoded_.declaration())));
    return entry->second;
  }

  absl::StatusOr<DataStream*> StreamFor(uint64_t ns) {
    for (DataStream& stream : streams_) {
      if (stream.head.end_ns <= ns) return &stream;
    }
    if (streams_.size() == kMostStreams) {
      return LimitExceeded(fmt::format(
          "time goes back more than {} times in a row\n  give the recordings oldest first",
          kMostStreams));
    }
    ASSIGN_OR_RETURN(Output file,
                     Output::Open(fmt::format("{}/stream_{}", folder_, streams_.size())));
    streams_.push_back(
        {std::move(file), {.stream = streams_.size(), .begin_ns = ns, .end_ns = ns}});
    return &streams_.back();
  }

  const std::string folder_;
  Output metadata_;
  std::vector<DataStream> streams_;
  CtfEvent encoded_;
  absl::flat_hash_map<std::pair<const client::Schema*, std::string>, uint32_t> classes_;
};

}  // namespace

std::unique_ptr<StreamConsumer> MakeCtfWriter(Output& output, std::string folder) {
  return std::make_unique<CtfWriter>(output, std::move(folder));
}

}  // namespace tracerd::tracectl

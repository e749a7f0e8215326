#include "tracerd/client/stream.h"

#include <cerrno>
#include <optional>

#include "client/batch_decoder.h"
#include "client/connection.h"
#include "client/from_wire.h"
#include "client/player.h"
#include "client/recording_tee.h"
#include "client/to_wire.h"
#include "lib/base/text.h"
#include "lib/recording/header.h"
#include "tracerd/client/client.h"

namespace tracerd::client {

using internal::FromWire;

class Stream::Impl {
 public:
  Impl(Client client, std::unique_ptr<internal::ResponseReader> reader, const v1::Ready& ready)
      : client_(std::move(client)),
        reader_(std::move(reader)),
        id_(ready.stream_id()),
        events_(FromWire(ready.events())),
        probes_(FromWire(ready.probes())) {}

  explicit Impl(internal::Playing playing)
      : reader_(std::move(playing.reader)),
        events_(playing.header ? FromWire(playing.header->events()) : std::vector<std::string>()),
        header_(std::move(playing.header)),
        recording_(header_ ? std::optional(FromWire(*header_)) : std::nullopt),
        stop_playing_(std::move(playing.stop)) {}

  absl::Status RecordTo(int fd) {
    if (begun_) return FailedPrecondition("STREAM_BEGUN", "a recording must begin with its stream");
    UniqueFd copy(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    if (!copy.valid()) return ErrnoError(errno, "cannot write the recording");
    v1::RecordingHeader header = header_.value_or(recording::NewHeader());
    header.clear_event_count();
    internal::CopyTo(events_, header.mutable_events());
    ASSIGN_OR_RETURN(auto writer, recording::FileWriter::Start(std::move(copy), header));
    reader_ = internal::TeeToRecording(std::move(reader_), std::move(writer));
    return absl::OkStatus();
  }

  absl::StatusOr<Message> Next() {
    RETURN_IF_ERROR(end_);
    begun_ = true;
    absl::StatusOr<Message> message = Read();
    if (!message.ok()) {
      end_ = message.status();
    } else if (std::holds_alternative<Summary>(*message)) {
      end_ = Error(absl::StatusCode::kOutOfRange, "STREAM_ENDED", "the stream has ended");
    }
    if (!end_.ok()) reader_.reset();
    return message;
  }

 private:
  friend class Stream;

  absl::StatusOr<Message> Read() {
    for (;;) {
      v1::SubscribeResponse wire;
      RETURN_IF_ERROR(reader_->Read(wire));
      switch (wire.message_case()) {
        case v1::SubscribeResponse::kSchema:
          RETURN_IF_ERROR(decoder_.AddSchema(std::move(*wire.mutable_schema())));
          break;
        case v1::SubscribeResponse::kBatch:
          return decoder_.Decode(std::move(*wire.mutable_batch()));
        case v1::SubscribeResponse::kLost:
          return FromWire(wire.lost());
        case v1::SubscribeResponse::kGap:
          return FromWire(wire.gap());
        case v1::SubscribeResponse::kNotice:
          return FromWire(wire.notice());
        case v1::SubscribeResponse::kHeartbeat:
          return Heartbeat{FromWire(wire.heartbeat().time())};
        case v1::SubscribeResponse::kSummary:
          return FromWire(wire.summary());
        default:  // a message of a later version
          break;
      }
    }
  }

  const std::optional<Client> client_;  // keeps the connection open for the reader
  std::unique_ptr<internal::ResponseReader> reader_;
  const uint64_t id_ = 0;
  const std::vector<std::string> events_;
  const std::vector<Probe> probes_;
  const std::optional<v1::RecordingHeader> header_;
  const std::optional<RecordingInfo> recording_;
  const std::shared_ptr<std::atomic<bool>> stop_playing_;  // null with a client
  internal::BatchDecoder decoder_;
  bool begun_ = false;
  absl::Status end_;  // what Next() gives once the stream is over
};

absl::StatusOr<Stream> Client::Subscribe(const Subscription& subscription) const {
  ASSIGN_OR_RETURN(auto reader, connection_->Subscribe(internal::ToWire(subscription)));
  v1::SubscribeResponse first;
  RETURN_IF_ERROR(reader->Read(first));
  if (!first.has_ready()) {
    return Error(absl::StatusCode::kInternal, "RPC_FAILED",
                 "tracerd began a stream without saying that it is ready");
  }
  return Stream(std::make_unique<Stream::Impl>(*this, std::move(reader), first.ready()));
}

absl::StatusOr<Stream> Stream::Play(const Playback& playback) {
  ASSIGN_OR_RETURN(internal::Playing playing, internal::StartPlaying(playback));
  return Stream(std::make_unique<Impl>(std::move(playing)));
}

absl::StatusOr<RecordingInfo> ReadRecordingInfo(const std::string& path) {
  ASSIGN_OR_RETURN(const UniqueFd file, OpenFile(path, O_RDONLY | O_NONBLOCK | O_NOCTTY));
  const absl::StatusOr<v1::RecordingHeader> header = recording::ReadHeader(file.get());
  if (!header.ok()) return WithContext(header.status(), Quoted(path));
  return FromWire(*header);
}

Stream::Stream(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Stream::Stream(Stream&&) noexcept = default;
Stream& Stream::operator=(Stream&&) noexcept = default;
Stream::~Stream() = default;

uint64_t Stream::id() const { return impl_->id_; }
const std::vector<std::string>& Stream::events() const { return impl_->events_; }
const std::vector<Probe>& Stream::private_probes() const { return impl_->probes_; }
const std::optional<RecordingInfo>& Stream::recording() const { return impl_->recording_; }

absl::Status Stream::RecordTo(int fd) { return impl_->RecordTo(fd); }

absl::StatusOr<Message> Stream::Next() { return impl_->Next(); }

absl::StatusOr<Summary> Stream::ForEachEvent(const std::function<void(const Event&)>& visit) {
  for (;;) {
    ASSIGN_OR_RETURN(const Message message, Next());
    if (const auto* summary = std::get_if<Summary>(&message)) return *summary;
    if (const auto* batch = std::get_if<Batch>(&message)) {
      for (const Event& event : *batch) visit(event);
    }
  }
}

absl::Status Stream::Stop() const {
  if (!impl_->client_) {
    *impl_->stop_playing_ = true;
    return absl::OkStatus();
  }
  const absl::Status status = impl_->client_->CancelStream(id());
  // The stream may have ended by itself in the meantime.
  return absl::IsNotFound(status) ? absl::OkStatus() : status;
}

}  // namespace tracerd::client

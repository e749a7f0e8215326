#include "client/message_reader.h"

#include <cerrno>

#include "client/aggregate_readers.h"
#include "client/aggregate_wire.h"
#include "client/counts_wire.h"
#include "client/from_wire.h"
#include "client/recording_tee.h"
#include "client/remote_stream.h"

namespace tracerd::client::internal {

MessageReader::MessageReader(std::unique_ptr<ResponseReader> source)
    : source_(JoinAggregateParts(std::move(source))) {}

MessageReader::MessageReader(std::shared_ptr<RemoteStream> remote)
    : remote_(std::move(remote)),
      host_(remote_->connection().remote()->address),
      source_(JoinAggregateParts(ReaderOf(remote_))),
      decoder_(host_) {}

absl::Status MessageReader::RecordTo(int fd, v1::RecordingHeader header) {
  UniqueFd copy(fcntl(fd, F_DUPFD_CLOEXEC, 0));
  if (!copy.valid()) return ErrnoError(errno, "cannot write the recording");
  if (remote_) {
    Connection& connection = remote_->connection();
    const v1::GetStatusResponse daemon = connection.GetStatus(connection.remote()->connect_timeout)
                                             .value_or(v1::GetStatusResponse());
    header.set_host(daemon.host().empty() ? host_ : daemon.host());
    header.set_kernel_release(daemon.kernel_release());
  }
  ASSIGN_OR_RETURN(auto writer, recording::FileWriter::Start(std::move(copy), header));
  source_ = TeeToRecording(std::move(source_), std::move(writer));
  return absl::OkStatus();
}

absl::StatusOr<Message> MessageReader::Read() {
  for (;;) {
    v1::SubscribeResponse wire;
    RETURN_IF_ERROR(source_->Read(wire));
    if (!wire.cursor().empty()) cursor_ = wire.cursor();
    switch (wire.message_case()) {
      case v1::SubscribeResponse::kSchema:
        RETURN_IF_ERROR(decoder_.AddSchema(std::move(*wire.mutable_schema())));
        break;
      case v1::SubscribeResponse::kBatch:
        return decoder_.Decode(std::move(*wire.mutable_batch()));
      case v1::SubscribeResponse::kLost:
        return WithHost(FromWire(wire.lost()));
      case v1::SubscribeResponse::kGap:
        return WithHost(FromWire(wire.gap()));
      case v1::SubscribeResponse::kNotice:
        return WithHost(FromWire(wire.notice()));
      case v1::SubscribeResponse::kCounts:
        return WithHost(FromWire(wire.counts()));
      case v1::SubscribeResponse::kHeartbeat:
        return Heartbeat{FromWire(wire.heartbeat().time())};
      case v1::SubscribeResponse::kAggregate: {
        Aggregate result = FromWire(wire.aggregate());
        if (remote_) result.hosts = {host_};
        return result;
      }
      case v1::SubscribeResponse::kSummary:
        return Conclude(wire.summary());
      default:  // a message of a later version
        break;
    }
  }
}

Summary MessageReader::Conclude(const v1::Summary& wire) const {
  Summary summary = WithHost(FromWire(wire));
  if (remote_) summary.failure = remote_->failure();
  return summary;
}

}  // namespace tracerd::client::internal

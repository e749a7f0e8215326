#include "tracerd/client/stream.h"

#include <optional>

#include "client/aggregate_readers.h"
#include "client/aggregate_wire.h"
#include "client/from_wire.h"
#include "client/host_streams.h"
#include "client/host_sums.h"
#include "client/message_reader.h"
#include "client/player.h"
#include "client/remote_stream.h"
#include "client/to_wire.h"
#include "lib/base/text.h"
#include "lib/event/timestamp.h"
#include "lib/recording/header.h"
#include "tracerd/client/client.h"

namespace tracerd::client {

using internal::FromWire;

struct Stream::Impl {
  void Describe(const v1::Ready& ready) {
    id = ready.stream_id();
    events = FromWire(ready.events());
    probes = FromWire(ready.probes());
  }

  absl::StatusOr<Message> Read() {
    if (!sums) return merged ? merged->Next() : reader->Read();
    for (;;) {
      if (std::optional<Message> message = sums->Pop()) return *std::move(message);
      ASSIGN_OR_RETURN(Message message, merged ? merged->Next() : reader->Read());
      RETURN_IF_ERROR(sums->Add(std::move(message)));
    }
  }

  // One of these four says where the messages come from, and does not change.
  std::optional<Client> client;  // keeps the connection open for the reader
  std::shared_ptr<internal::RemoteStream> remote;
  std::unique_ptr<internal::HostStreams> merged;
  std::shared_ptr<std::atomic<bool>> stop_playing;

  std::optional<internal::MessageReader> reader;  // unless it is merged, or over
  std::optional<internal::HostSums> sums;         // of remote results
  bool aggregates = false;
  uint64_t id = 0;
  std::vector<std::string> events;
  std::vector<Probe> probes;
  std::vector<std::string> hosts;
  std::optional<v1::RecordingHeader> header;
  std::optional<RecordingInfo> recording;
  bool begun = false;
  absl::Status end;  // what Next() gives once the stream is over
};

absl::StatusOr<Stream> Client::Subscribe(const Subscription& subscription) const {
  auto impl = std::make_unique<Stream::Impl>();
  v1::SubscribeRequest request = internal::ToWire(subscription);
  impl->aggregates = request.has_aggregation();
  if (connection_->remote() != nullptr) {
    if (subscription.aggregation) {
      request.mutable_aggregation()->set_sketches(true);
      impl->sums.emplace(*subscription.aggregation, std::vector{host()}, 1);
    }
    impl->remote = std::make_shared<internal::RemoteStream>(connection_, request);
    ASSIGN_OR_RETURN(const v1::Ready ready, impl->remote->Open());
    impl->Describe(ready);
    impl->hosts = {host()};
    impl->reader.emplace(impl->remote);
    return Stream(std::move(impl));
  }
  ASSIGN_OR_RETURN(auto reader, connection_->Subscribe(request));
  v1::SubscribeResponse first;
  RETURN_IF_ERROR(reader->Read(first));
  RETURN_IF_ERROR(internal::CheckReady(first));
  impl->client = *this;
  impl->Describe(first.ready());
  impl->reader.emplace(std::move(reader));
  return Stream(std::move(impl));
}

absl::StatusOr<Stream> Client::SubscribeAll(const std::vector<Client>& clients,
                                            const Subscription& subscription) {
  std::vector<std::shared_ptr<internal::Connection>> connections;
  for (const Client& client : clients) {
    if (!client.host().empty()) connections.push_back(client.connection_);
  }
  if (connections.empty() || connections.size() != clients.size()) {
    return InvalidArgument("UNKNOWN_HOST", "a merged stream needs clients, all of them remote");
  }
  auto impl = std::make_unique<Stream::Impl>();
  v1::SubscribeRequest request = internal::ToWire(subscription);
  impl->aggregates = request.has_aggregation();
  if (impl->aggregates) request.mutable_aggregation()->set_sketches(true);
  if (impl->aggregates && request.count() != 0 && clients.size() > 1) {
    return InvalidArgument("BAD_AGGREGATION",
                           "several hosts cannot aggregate up to one count\n  give a duration");
  }
  impl->merged = std::make_unique<internal::HostStreams>(connections, request);
  ASSIGN_OR_RETURN(const v1::Ready ready, impl->merged->Open());
  impl->Describe(ready);
  impl->hosts = impl->merged->hosts();
  if (subscription.aggregation)
    impl->sums.emplace(*subscription.aggregation, impl->hosts, clients.size());
  return Stream(std::move(impl));
}

absl::StatusOr<Stream> Stream::Play(const Playback& playback) {
  ASSIGN_OR_RETURN(internal::Playing playing, internal::StartPlaying(playback));
  auto impl = std::make_unique<Impl>();
  if (playback.aggregation) {
    impl->aggregates = true;
    const int64_t start_ns = playing.header ? event::ToWallNs(playing.header->start_time()) : 0;
    ASSIGN_OR_RETURN(playing.reader,
                     internal::AggregateEvents(std::move(playing.reader),
                                               internal::ToWire(*playback.aggregation), start_ns));
  }
  impl->stop_playing = std::move(playing.stop);
  impl->reader.emplace(std::move(playing.reader));
  if (playing.header) {
    impl->events = FromWire(playing.header->events());
    impl->recording = FromWire(*playing.header);
    impl->header = std::move(playing.header);
  }
  return Stream(std::move(impl));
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

uint64_t Stream::id() const {
  if (impl_->merged) return impl_->merged->id();
  return impl_->remote ? impl_->remote->id() : impl_->id;
}

const std::vector<std::string>& Stream::events() const { return impl_->events; }
const std::vector<Probe>& Stream::private_probes() const { return impl_->probes; }
const std::vector<std::string>& Stream::hosts() const { return impl_->hosts; }
const std::optional<RecordingInfo>& Stream::recording() const { return impl_->recording; }

std::string Stream::cursor() { return impl_->reader ? impl_->reader->cursor() : ""; }

absl::Status Stream::RecordTo(int fd, const std::string& host) {
  if (impl_->begun) {
    return FailedPrecondition("STREAM_BEGUN", "a recording must begin with its stream");
  }
  if (impl_->aggregates) return FailedPrecondition("NO_EVENTS", "results cannot be recorded");
  v1::RecordingHeader header = impl_->header.value_or(recording::NewHeader());
  header.clear_event_count();
  internal::CopyTo(impl_->events, header.mutable_events());
  return impl_->merged ? impl_->merged->RecordTo(fd, host, header)
                       : impl_->reader->RecordTo(fd, std::move(header));
}

absl::StatusOr<Message> Stream::Next() {
  RETURN_IF_ERROR(impl_->end);
  impl_->begun = true;
  absl::StatusOr<Message> message = impl_->Read();
  if (!message.ok()) {
    impl_->end = message.status();
  } else if (std::holds_alternative<Summary>(*message)) {
    impl_->end = Error(absl::StatusCode::kOutOfRange, "STREAM_ENDED", "the stream has ended");
  }
  if (!impl_->end.ok()) impl_->reader.reset();
  return message;
}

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
  if (impl_->stop_playing) *impl_->stop_playing = true;
  if (impl_->remote) impl_->remote->Stop();
  if (impl_->merged) impl_->merged->Stop();
  if (!impl_->client) return absl::OkStatus();
  const absl::Status status = impl_->client->CancelStream(id());
  // The stream may have ended by itself in the meantime.
  return absl::IsNotFound(status) ? absl::OkStatus() : status;
}

}  // namespace tracerd::client

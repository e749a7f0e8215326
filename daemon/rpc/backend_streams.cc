// The calls that open, list and end streams.

#include <fmt/format.h>

#include <algorithm>

#include "daemon/rpc/backend.h"
#include "lib/base/text.h"
#include "lib/event/rows.h"
#include "lib/event/timestamp.h"

namespace tracerd::rpc {
namespace {

constexpr std::chrono::milliseconds kPatience(100);
constexpr int kPatiencesPerHeartbeat = 10;
constexpr size_t kMaxRowBatchBytes = size_t{1} << 20;

v1::SubscribeResponse MakeHeartbeat() {
  v1::SubscribeResponse message;
  *message.mutable_heartbeat()->mutable_time() = event::ToTimestamp(WallNs());
  return message;
}

// Rows are made on the subscriber's own thread, so that they cost the others nothing.
bool SendAsRows(const v1::SubscribeResponse& message, event::RowConverter& converter,
                const std::function<bool(const v1::SubscribeResponse&)>& send) {
  if (message.has_schema()) converter.AddSchema(message.schema());
  if (!message.has_batch()) return send(message);
  v1::SubscribeResponse rows;
  for (v1::Batch& batch : converter.Convert(message.batch(), kMaxRowBatchBytes)) {
    *rows.mutable_batch() = std::move(batch);
    if (!send(rows)) return false;
  }
  return true;
}

}  // namespace

absl::StatusOr<v1::ListStreamsResponse> Backend::Call(const v1::ListStreamsRequest& /*request*/,
                                                      const Caller& /*caller*/) {
  RETURN_IF_ERROR(tracing());
  v1::ListStreamsResponse response = hub_->List();
  if (recorders_ == nullptr) return response;
  for (const auto& replay : recorders_->Replays()) *response.add_streams() = replay->Describe();
  std::sort(response.mutable_streams()->begin(), response.mutable_streams()->end(),
            [](const auto& a, const auto& b) { return a.id() < b.id(); });
  return response;
}

absl::StatusOr<v1::CancelStreamResponse> Backend::Call(const v1::CancelStreamRequest& request,
                                                       const Caller& /*caller*/) {
  RETURN_IF_ERROR(tracing());
  if (recorders_ != nullptr) {
    for (const auto& replay : recorders_->Replays()) {
      if (replay->id() != request.id()) continue;
      replay->End(v1::END_REASON_CANCELLED);
      return v1::CancelStreamResponse();
    }
  }
  if (const auto info = hub_->Find(request.id()); info && !info->recorder().empty()) {
    return FailedPrecondition(
        "STREAM_OF_RECORDER",
        fmt::format("stream {} feeds the recorder {}\n  `tracectl remove-recorder` ends it",
                    request.id(), Quoted(info->recorder())));
  }
  RETURN_IF_ERROR(hub_->Cancel(request.id()));
  return v1::CancelStreamResponse();
}

absl::StatusOr<std::shared_ptr<subscriptions::Stream>> Backend::OpenStream(
    v1::SubscribeRequest request, const Caller& caller) {
  RETURN_IF_ERROR(tracing());
  if (!request.recorder().empty()) {
    RETURN_IF_ERROR(recording());
    return recorders_->OpenReplay(request, caller);
  }
  RETURN_IF_ERROR(Translate(*request.mutable_scope()->mutable_pids(), caller));
  ASSIGN_OR_RETURN(subscriptions::Settings settings, hub_->Prepare(request, caller));
  return hub_->Subscribe(request, std::move(settings), caller);
}

absl::Status Backend::Stream(const v1::SubscribeRequest& request, const Caller& caller,
                             const std::function<bool(const v1::SubscribeResponse&)>& send,
                             const std::function<bool()>& is_gone) {
  ASSIGN_OR_RETURN(const auto subscriber, OpenStream(request, caller));
  event::RowConverter converter;
  bool has_private_probes = false;
  int quiet = 0;
  for (bool connected = true; connected;) {
    const pipeline::Message message = subscriber->Next(kPatience);
    if (message == nullptr) {
      connected = ++quiet % kPatiencesPerHeartbeat == 0 ? send(MakeHeartbeat()) : !is_gone();
      continue;
    }
    quiet = 0;
    has_private_probes = has_private_probes || !message->ready().probes().empty();
    if (message->has_summary()) {
      if (has_private_probes) (*kernel_)->reaper.Wait();  // they are gone when the stream ends
      send(*message);
      return absl::OkStatus();
    }
    connected = request.encoding() == v1::ENCODING_COLUMNS ? send(*message)
                                                           : SendAsRows(*message, converter, send);
  }
  hub_->Cancel(subscriber->id()).IgnoreError();  // it may have ended meanwhile
  return absl::CancelledError("the subscriber has gone");
}

}  // namespace tracerd::rpc

#include "client/serve/event_export.h"

#include <algorithm>
#include <chrono>
#include <utility>
#include <variant>

#include "client/serve/json_lines.h"
#include "client/serve/live_stream.h"
#include "client/serve/otlp_logs.h"
#include "client/serve/pause.h"
#include "client/tracectl/output/stream_records.h"

namespace tracerd::serve {
namespace {

using client::EndReason;

constexpr std::chrono::milliseconds kFirstPause(250);
constexpr std::chrono::milliseconds kLongestPause(5000);

client::Time Now() { return std::chrono::system_clock::now(); }

}  // namespace

EventExport::EventExport(const Daemons& daemons, std::string host,
                         const client::Subscription& subscription, Pairs resource, Outbox& outbox)
    : daemons_(daemons),
      host_(std::move(host)),
      subscription_(subscription),
      resource_(std::move(resource)),
      outbox_(outbox),
      name_("the stream to export" + (host_.empty() ? "" : " from " + host_)) {}

absl::Status EventExport::Run(const std::stop_token& stop) {
  for (auto pause = kFirstPause;; pause = std::min(2 * pause, kLongestPause)) {
    absl::Status status = ReadOneStream(stop);
    const bool was_armed = is_armed_.exchange(false);
    if (status.ok() || stop.stop_requested()) return absl::OkStatus();
    if (!has_been_armed_ && absl::IsInvalidArgument(status)) return status;
    troubles_.Note(name_, status);
    if (was_armed) {
      gap_ = {.from = Now(), .reason = "not_subscribed", .host = host_};
      Tell("gap", tracectl::Record(*gap_).Text());
      pause = kFirstPause;
    }
    if (!Pause(stop, pause)) return absl::OkStatus();
  }
}

absl::Status EventExport::ReadOneStream(const std::stop_token& stop) {
  LiveStream live([&stop] { return stop.stop_requested(); });
  RETURN_IF_ERROR(live.Open(daemons_, {host_}, subscription_));
  has_been_armed_ = is_armed_ = true;
  troubles_.Note(name_, absl::OkStatus());
  if (std::optional<client::Gap> gap = std::exchange(gap_, std::nullopt)) {
    gap->to = Now();
    Tell("gap", tracectl::Record(*gap).Text());
  }
  for (JsonLines lines(false);;) {
    ASSIGN_OR_RETURN(const client::Message message, live.stream().Next());
    Take(message, lines.Of(message));
    const auto* summary = std::get_if<client::Summary>(&message);
    if (summary == nullptr) continue;
    RETURN_IF_ERROR(summary->failure);
    const EndReason reason = summary->end_reason;
    const std::string words = "it has ended, with the reason " + std::string(Name(reason));
    // An operator's cancel-stream is meant to last.
    if (reason != EndReason::kTargetExited && reason != EndReason::kCancelled) {
      return Error(absl::StatusCode::kUnavailable, "STREAM_ENDED", words);
    }
    if (!stop.stop_requested()) tracectl::Say(name_ + " is over: " + words);
    return absl::OkStatus();
  }
}

void EventExport::Take(const client::Message& message, std::string_view lines) {
  if (const auto* batch = std::get_if<client::Batch>(&message)) {
    for (Parcel& parcel : EventParcels(*batch, lines, resource_)) outbox_.Put(std::move(parcel));
  } else if (const auto* lost = std::get_if<client::Lost>(&message)) {
    lost_ += lost->count;
    Tell("lost", lines);
  } else if (std::holds_alternative<client::Gap>(message)) {
    Tell("gap", lines);
  } else if (std::holds_alternative<client::Notice>(message)) {
    Tell("notice", lines, false);
  } else if (const auto* summary = std::get_if<client::Summary>(&message)) {
    Tell("summary", lines, !summary->complete);
  }
}

void EventExport::Tell(std::string_view type, std::string_view json, bool is_warning) {
  outbox_.Put(RecordParcel(type, json, is_warning, resource_));
}

}  // namespace tracerd::serve

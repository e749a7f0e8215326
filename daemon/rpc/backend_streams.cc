// The calls that open, list and end streams.

#include <fmt/format.h>
#include <sys/random.h>

#include <algorithm>

#include "daemon/rpc/backend.h"
#include "daemon/rpc/quota.h"
#include "daemon/state/times.h"
#include "daemon/subscriptions/aggregating.h"
#include "lib/aggregate/spec.h"
#include "lib/base/text.h"
#include "lib/event/timestamp.h"

namespace tracerd::rpc {
namespace {

constexpr uint64_t kMaxLingerNs = 600 * kNsPerSecond;
constexpr uint64_t kMaxJournalBytes = uint64_t{8} << 20;

// A cursor of an earlier daemon must not fit a stream of this one.
std::string NewToken(uint64_t id) {
  uint64_t chance = 0;
  if (getrandom(&chance, sizeof chance, 0) < 0) chance = WallNs();
  return fmt::format("{}-{:016x}", id, chance);
}

const recorders::Replay* AsReplay(const Session& session) {
  const auto* results = dynamic_cast<const subscriptions::Aggregating*>(&session.stream());
  return dynamic_cast<const recorders::Replay*>(results ? &results->events() : &session.stream());
}

absl::Status UnknownStream(uint64_t id) {
  return NotFound("UNKNOWN_STREAM",
                  fmt::format("no stream {} is open\n  `tracectl list-streams` shows them", id));
}

}  // namespace

absl::StatusOr<v1::ListStreamsResponse> Backend::Call(const v1::ListStreamsRequest& /*request*/,
                                                      const Caller& caller) {
  RETURN_IF_ERROR(tracing());
  std::map<uint64_t, v1::StreamInfo> streams;
  v1::ListStreamsResponse live = hub_->List();
  for (v1::StreamInfo& info : *live.mutable_streams()) streams[info.id()] = std::move(info);
  for (const auto& session : sessions_.All()) {
    if (const auto* replay = AsReplay(*session)) streams[replay->id()] = replay->Describe();
    const auto found = streams.find(session->stream().id());
    if (found != streams.end()) found->second.set_detached(session->detached_ns().has_value());
  }
  v1::ListStreamsResponse response;
  for (auto& [id, info] : streams) {
    if (caller.sees_all || info.owner() == caller.owner())
      *response.add_streams() = std::move(info);
  }
  return response;
}

absl::StatusOr<v1::CancelStreamResponse> Backend::Call(const v1::CancelStreamRequest& request,
                                                       const Caller& caller) {
  RETURN_IF_ERROR(tracing());
  for (const auto& session : sessions_.All(true)) {
    const std::string& owner = session->peer.identity.name();
    if (session->stream().id() != request.id()) continue;
    if (!caller.Controls(owner)) {
      return caller.sees_all ? probes::NotOwner(fmt::format("stream {}", request.id()), owner)
                             : UnknownStream(request.id());
    }
    session->End(v1::END_REASON_CANCELLED);
    sessions_.Dismiss(session);
    return v1::CancelStreamResponse();
  }
  const std::optional<v1::StreamInfo> info = hub_->Find(request.id());
  if (info && !info->metric().empty() && caller.SeesMetric(info->metric(), info->owner())) {
    return FailedPrecondition(
        "STREAM_OF_METRIC",
        fmt::format("stream {} feeds the metric {}\n  `tracectl remove-metric` ends it",
                    request.id(), Quoted(info->metric())));
  }
  if (!info || info->recorder().empty() || !caller.SeesRecorder(info->recorder(), info->owner())) {
    return UnknownStream(request.id());
  }
  return FailedPrecondition(
      "STREAM_OF_RECORDER",
      fmt::format("stream {} feeds the recorder {}\n  `tracectl remove-recorder` ends it",
                  request.id(), Quoted(info->recorder())));
}

absl::StatusOr<Session::Opened> Backend::OpenStream(v1::SubscribeRequest request,
                                                    const Caller& caller,
                                                    std::vector<std::string>& names,
                                                    size_t& private_probes) {
  Session::Opened opened;
  if (!request.recorder().empty()) {
    RETURN_IF_ERROR(recording());
    ASSIGN_OR_RETURN(const auto replay, recorders_->OpenReplay(request, caller));
    const v1::StreamInfo info = replay->Describe();
    names.assign(info.events().begin(), info.events().end());
    opened = {replay, [replay](v1::EndReason reason) { replay->End(reason); }};
  } else {
    if (caller.remote() && request.target().start_at_exec()) {
      return InvalidArgument("BAD_TARGET",
                             "a remote caller cannot hold a process for start_at_exec");
    }
    RETURN_IF_ERROR(Translate(*request.mutable_scope(), caller));
    ASSIGN_OR_RETURN(subscriptions::Settings settings, hub_->Prepare(request, caller));
    for (const subscriptions::Event& event : settings.events) {
      names.push_back(event.name);
      private_probes += event.is_private ? 1 : 0;
    }
    ASSIGN_OR_RETURN(opened.stream, hub_->Subscribe(request, std::move(settings), caller));
    opened.end = [this, id = opened.stream->id()](v1::EndReason reason) {
      hub_->Cancel(id, reason).IgnoreError();  // it may have ended already
    };
  }
  if (request.has_aggregation()) {
    const auto since_ns = static_cast<int64_t>(state::ReadNs(request.since(), "").value_or(0));
    opened.stream = std::make_shared<subscriptions::Aggregating>(
        opened.stream, request.aggregation(), WallNs() - since_ns, opened.end);
  }
  opened.amend = [this, private_probes](v1::SubscribeResponse& message) {
    if (message.has_ready()) {
      *message.mutable_ready()->mutable_daemon_start_time() = event::ToTimestamp(start_wall_ns_);
    } else if (private_probes != 0) {
      (*kernel_)->reaper.Wait();  // they are gone when the stream ends
    }
  };
  return opened;
}

absl::StatusOr<std::pair<Sessions::Pointer, std::vector<std::string>>> Backend::OpenSession(
    const v1::SubscribeRequest& request, const access::Peer& peer, const access::Permit& permit) {
  RETURN_IF_ERROR(tracing());
  ASSIGN_OR_RETURN(const uint64_t linger_ns, state::ReadNs(request.linger(), "the time to linger"));
  if (linger_ns > kMaxLingerNs) return LimitExceeded("a stream can linger for up to 10 minutes");
  if (sessions_.All().size() >= 2 * subscriptions::kMaxStreams) {
    return LimitExceeded(
        fmt::format("the limit of {} streams is reached", subscriptions::kMaxStreams));
  }
  const auto session = std::make_shared<Session>(peer, request);
  v1::SubscribeRequest fitted = request;
  if (request.has_aggregation()) {
    if (request.has_counting() || request.stack() != 0) {
      return aggregate::BadAggregation(
          "counts and stacks cannot be aggregated\n  `tracectl report` groups events by stack");
    }
    RETURN_IF_ERROR(aggregate::Normalize(*fitted.mutable_aggregation()));
  }
  Caller caller = permit.caller;
  const Usage recorded = UnattendedUsage(caller);
  const subscriptions::DefaultBudgets defaults = budgets();
  uint64_t queue_bytes = 0;
  RETURN_IF_ERROR(sessions_.Reserve(session, [&](const Usage& streamed) {
    caller.private_probes = streamed.private_probes;
    auto usage = Fit(fitted, permit.quota, streamed + recorded, defaults);
    queue_bytes = usage.ok() ? usage->queue_bytes : 0;
    return usage;
  }));
  std::vector<std::string> names;
  size_t private_probes = 0;
  absl::StatusOr<Session::Opened> opened =
      OpenStream(std::move(fitted), caller, names, private_probes);
  if (!opened.ok()) {
    sessions_.Release(session, false);
    return opened.status();
  }
  const std::string token = linger_ns != 0 ? NewToken(opened->stream->id()) : "";
  session->Start(*std::move(opened), token, std::min(queue_bytes, kMaxJournalBytes));
  sessions_.Publish(session, private_probes, linger_ns);
  Review(*session);  // a reload may have come while it was being opened
  return std::pair(session, std::move(names));
}

absl::StatusOr<Sessions::Pointer> Backend::FindSession(const Cursor& cursor,
                                                       const std::string& owner) {
  for (const auto& session : sessions_.All(true)) {
    if (session->token() == cursor.token && session->peer.identity.name() == owner) return session;
  }
  return NotFound("STREAM_GONE", "that stream is no longer kept\n  subscribe anew");
}

absl::Status Backend::Serve(const Sessions::Pointer& session, const Link& link,
                            std::optional<Cursor> cursor) {
  Link counted = link;
  counted.send = [&](const v1::SubscribeResponse& message) {
    if (message.lost().stage() == v1::LOSS_STAGE_NETWORK) {
      hub_->ledger().AddLost(message.lost().count(), v1::LOSS_STAGE_NETWORK);
    }
    return link.send(message);
  };
  const absl::StatusOr<bool> finished = session->Serve(counted, std::move(cursor));
  sessions_.Release(session, finished.value_or(false));
  RETURN_IF_ERROR(finished.status());
  return *finished ? absl::OkStatus() : absl::CancelledError("the subscriber has gone");
}

void Backend::Review(const Session& session) {
  const std::string& recorder = session.request.recorder();
  const auto covers = [&](const access::Permit& permit) {
    return recorder.empty() ? hub_->IsWithinRights(session.stream().id(), permit.caller)
                            : Readable(permit.caller)(recorder);
  };
  const absl::StatusOr<Permits> permits = gate_.Permits(session.peer, session.request);
  if (permits.ok() && std::ranges::any_of(*permits, covers)) return;
  session.End(v1::END_REASON_ACCESS_WITHDRAWN);
  gate_.RecordWithdrawal(session.peer, session.request);
}

void Backend::ReviewAll() {
  for (const auto& session : sessions_.All()) Review(*session);
  for (const auto& recorder : recorders_->All()) {
    if (!recorder->Review()) continue;
    v1::AddRecorderRequest request;
    *request.mutable_spec() = recorder->definition().spec();
    gate_.RecordWithdrawal({.identity = recorder->definition().identity()}, request);
  }
  for (const auto& metric : metrics_->All()) {
    if (!metric->Review()) continue;
    v1::AddMetricRequest request;
    *request.mutable_spec() = metric->definition().spec();
    gate_.RecordWithdrawal({.identity = metric->definition().identity()}, request);
  }
}

}  // namespace tracerd::rpc

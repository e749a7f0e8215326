#include "daemon/subscriptions/hub.h"

#include <fmt/format.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <spdlog/spdlog.h>

#include <set>

#include "lib/base/text.h"
#include "lib/event/timestamp.h"

namespace tracerd::subscriptions {
namespace {

constexpr uint64_t kTickNs = 100 * kNsPerMs;
// After a stream has ended, free memory goes back to the system at growing intervals, since its
// queue and its connection can outlast it.
constexpr uint64_t kFirstTrimNs = 2 * kNsPerSecond;
constexpr uint64_t kLastTrimNs = 1000 * kNsPerSecond;

constexpr uint64_t kQuickTickNs = 10 * kNsPerMs;

probes::Probes ProbesOf(const std::vector<Event>& events) {
  probes::Probes probes;
  for (const Event& event : events) {
    if (event.probe != nullptr) probes.push_back(event.probe);
  }
  return probes;
}

pipeline::Message MakeReady(uint64_t id, const std::vector<Event>& events) {
  auto message = std::make_shared<v1::SubscribeResponse>();
  v1::Ready& ready = *message->mutable_ready();
  ready.set_stream_id(id);
  for (const Event& event : events) {
    ready.add_events(event.name);
    if (!event.is_private) continue;
    *ready.add_probes() = event.Places()[0]->Describe();
  }
  return message;
}

}  // namespace

v1::StreamInfo MakeInfo(uint64_t id, const v1::SubscribeRequest& request, const Caller& caller) {
  v1::StreamInfo info;
  info.set_id(id);
  info.set_user(ToUtf8(caller.user));
  info.set_owner(caller.owner());
  info.set_client_pid(caller.pid);
  *info.mutable_start_time() = event::ToTimestamp(WallNs());
  *info.mutable_target() = request.target();
  info.set_filter(request.filter());
  info.set_recorder(caller.recorder);
  info.set_metric(caller.metric);
  return info;
}

Hub::Hub(kernel::Kernel& kernel, probes::Registry& registry, uint64_t ring_bytes)
    : kernel_(kernel),
      registry_(registry),
      pool_(kernel, ring_bytes),
      guard_(kernel),
      monitor_([this] { Monitor(); }) {
  const std::scoped_lock lock(registry_.mutex());
  registry_.SetObserver([this] { OnProbesChanged(); });
}

Hub::~Hub() {
  Shutdown();
  monitor_.join();
}

void Hub::Shutdown() {
  const std::scoped_lock lock(registry_.mutex());
  stopping_ = true;
  registry_.SetObserver(nullptr);
  Endings endings;
  for (const auto& [id, stream] : streams_) endings[id] = v1::END_REASON_SHUTDOWN;
  End(endings);
  wakeup_.Signal();
}

std::vector<std::shared_ptr<Flow>> Hub::Flows() const {
  std::set<std::shared_ptr<Flow>> flows;
  for (const auto& [id, stream] : streams_) flows.insert(stream.flow);
  return {flows.begin(), flows.end()};
}

absl::StatusOr<std::shared_ptr<Flow>> Hub::FlowFor(Settings settings) {
  if (stopping_) return Error(absl::StatusCode::kUnavailable, "STOPPING", "the daemon is stopping");
  if (streams_.size() >= kMaxStreams) {
    return LimitExceeded(fmt::format("the limit of {} streams is reached", kMaxStreams));
  }
  for (const Event& event : settings.events) {
    if (event.probe == nullptr || !event.probe->removed) continue;
    return NotFound("UNKNOWN_EVENT", "the probe " + Quoted(event.name) + " has just been removed");
  }
  CheckMachine();
  MatchCgroups(settings.target);
  for (const auto& flow : Flows()) {
    if (CanShare(flow->settings(), settings)) return flow;
  }
  return Flow::Open(std::move(settings), pool_);
}

absl::StatusOr<std::shared_ptr<Subscriber>> Hub::Subscribe(const v1::SubscribeRequest& request,
                                                           Settings settings,
                                                           const Caller& caller) {
  const std::scoped_lock lock(registry_.mutex());
  ASSIGN_OR_RETURN(std::shared_ptr<Flow> flow, FlowFor(settings));
  const uint64_t id = NewId();
  auto subscriber =
      std::make_shared<Subscriber>(id, settings.queue_bytes, ledger_, [this] { wakeup_.Signal(); });
  ASSIGN_OR_RETURN(auto census, Census::Open(settings, flow->settings().target, subscriber, pool_));
  OpenStream fresh{subscriber, flow, ProbesOf(settings.events), MakeInfo(id, request, caller),
                   Lifeline(settings.target),
                   // Otherwise anyone could hide a process by opening a stream from it.
                   caller.sees_all && caller.pid != 0};
  fresh.census = census;
  OpenStream& stream = streams_.emplace(id, std::move(fresh)).first->second;
  for (const auto& probe : stream.probes) ++probe->stream_count;
  if (flow->has_kprobes()) stream.missed = flow->Missed(kernel_.tracefs.KprobeMisses());
  pool_.engine().RunSoon([&] { UpdateOwnProcesses(); });
  const pipeline::Message ready = MakeReady(id, AllEvents(settings));
  pool_.engine().RunInOrder([&] {
    subscriber->Send(ready);
    flow->Attach(stream.outlet());
  });
  if (census) census->Start();
  for (v1::SubscribeResponse& notice : FirstNotices(request, flow->settings())) {
    subscriber->Send(std::make_shared<v1::SubscribeResponse>(std::move(notice)));
  }
  if (settings.duration_ns) stream.deadline_ns = MonotonicNs() + *settings.duration_ns;
  spdlog::info("stream {} opened by {}", id, Printable(caller.user));
  registry_.OnUseChanged();
  wakeup_.Signal();
  return subscriber;
}

// On the engine's thread, while the holder of the lock waits for it.
void Hub::UpdateOwnProcesses() {
  pipeline::OwnProcesses& own = pool_.own_processes();
  own = {static_cast<uint32_t>(getpid())};
  for (const auto& [id, stream] : streams_) {
    if (stream.is_left_out) own.insert(stream.info.client_pid());
  }
}

absl::Status Hub::Cancel(uint64_t id, v1::EndReason reason) {
  const std::scoped_lock lock(registry_.mutex());
  if (!streams_.contains(id)) {
    return NotFound("UNKNOWN_STREAM",
                    fmt::format("no stream {} is open\n  `tracectl list-streams` shows them", id));
  }
  End({{id, reason}});
  return absl::OkStatus();
}

v1::ListStreamsResponse Hub::List() {
  Flush();
  const std::scoped_lock lock(registry_.mutex());
  v1::ListStreamsResponse response;
  for (const auto& [id, stream] : streams_) {
    v1::StreamInfo& info = *response.add_streams() = stream.info;
    for (const Event& event : stream.events()) info.add_events(event.name);
    info.set_filter_in_kernel(stream.flow->filters_in_kernel());
    *info.mutable_totals() = stream.subscriber->totals();
    info.set_queued_bytes(stream.subscriber->queued_bytes());
    *info.mutable_budget() = guard_.BudgetOf(*stream.flow);
    for (const auto& [name, expense] : stream.flow->expenses()) {
      guard_.AddLoad(*expense, 1, *info.mutable_load());
      if (Guard::IsThrottled(*expense)) info.add_throttled(name);
    }
  }
  return response;
}

std::optional<v1::StreamInfo> Hub::Find(uint64_t id) {
  const std::scoped_lock lock(registry_.mutex());
  const auto found = streams_.find(id);
  return found != streams_.end() ? std::optional(found->second.info) : std::nullopt;
}

size_t Hub::stream_count() {
  const std::scoped_lock lock(registry_.mutex());
  return streams_.size();
}

void Hub::AddLoads(v1::ListProbesResponse& probes) {
  std::map<std::string, v1::Probe*> by_name;
  for (v1::Probe& probe : *probes.mutable_probes()) by_name[probe.name()] = &probe;
  const std::scoped_lock lock(registry_.mutex());
  for (const auto& flow : Flows()) {
    for (const Event& event : flow->settings().events) {
      if (event.probe == nullptr || event.is_private) continue;
      const auto listed = by_name.find(event.probe->name);
      if (listed == by_name.end()) continue;
      v1::Probe& probe = *listed->second;
      const Expense& expense = *flow->expenses().at(event.name);
      guard_.AddLoad(expense, expense.spender.weight, *probe.mutable_load());
      if (Guard::IsThrottled(expense) && probe.state() == v1::PROBE_STATE_ARMED) {
        probe.set_state(v1::PROBE_STATE_THROTTLED);
      }
    }
  }
}

void Hub::SetDefaultBudgets(const DefaultBudgets& budgets) {
  const std::scoped_lock lock(registry_.mutex());
  guard_.SetDefaults(budgets);
}

void Hub::Flush() {
  const std::scoped_lock lock(registry_.mutex());
  const auto flows = Flows();
  pool_.engine().RunInOrder([&] {
    for (const auto& flow : flows) flow->Flush();
  });
}

void Hub::OnProbesChanged() {
  for (const auto& flow : Flows()) flow->Reconcile();
  Endings endings;
  for (auto& [id, stream] : streams_) {
    std::erase_if(stream.probes, [](const auto& probe) { return probe->removed; });
    const auto is_gone = [](const Event& event) { return event.probe && event.probe->removed; };
    if (std::ranges::all_of(stream.events(), is_gone)) endings[id] = v1::END_REASON_PROBES_REMOVED;
  }
  End(endings);
}

void Hub::CountMisses(const std::vector<OpenStream*>& streams) {
  std::optional<KprobeMisses> misses;
  for (OpenStream* stream : streams) {
    if (!stream->flow->has_kprobes()) continue;
    if (!misses) misses = kernel_.tracefs.KprobeMisses();
    const uint64_t missed = stream->flow->Missed(*misses);
    if (missed <= stream->missed) continue;
    const uint64_t more = missed - std::exchange(stream->missed, missed);
    stream->subscriber->CountMissed(more);
    stream->subscriber->Send(std::make_shared<v1::SubscribeResponse>(MakeNotice(
        "missed", "",
        fmt::format("the kernel missed {} hits, of any process: too many calls were waiting to "
                    "return, or a probe was hit within another",
                    more))));
  }
}

void Hub::End(const Endings& endings) {
  if (endings.empty()) return;
  std::vector<OpenStream*> ending;
  for (const auto& [id, reason] : endings) ending.push_back(&streams_.at(id));
  pool_.engine().RunInOrder([&] {
    for (const OpenStream* stream : ending) stream->flow->Detach(stream->outlet());
  });
  for (const OpenStream* stream : ending) {
    if (stream->census) stream->census->Finish();
  }
  CountMisses(ending);
  for (const auto& [id, reason] : endings) {
    const std::shared_ptr<Subscriber> subscriber = streams_.at(id).subscriber;
    for (const auto& probe : streams_.at(id).probes) --probe->stream_count;
    streams_.erase(id);  // first, so that the reaper has its perf events before the summary is read
    subscriber->Finish(reason);
    spdlog::info("stream {} ended: {}", id, v1::EndReason_Name(reason));
  }
  pool_.engine().RunSoon([&] { UpdateOwnProcesses(); });
  registry_.OnUseChanged();
  ended_ns_ = MonotonicNs();
  trim_due_ns_ = std::min(trim_due_ns_, ended_ns_ + kFirstTrimNs);
  wakeup_.Signal();
}

// Returns whether the next check should follow soon.
bool Hub::CheckMachine() {
  if (hotplug_.CameOnline()) pool_.OnCpuOnline();
  const auto flows = Flows();
  const auto by_cgroup = [](const auto& flow) { return flow->settings().target.by_cgroup(); };
  std::ranges::any_of(flows, by_cgroup) ? cgroups_.Refresh() : cgroups_.Rest();
  bool soon = false;
  for (const auto& flow : flows) soon |= flow->Tick(cgroups_);
  return soon;
}

void Hub::EndThoseDue() {
  Endings endings;
  std::vector<OpenStream*> others;
  for (auto& [id, stream] : streams_) {
    if (const v1::EndReason reason = stream.subscriber->wanted_end()) {
      endings[id] = reason;
    } else if (stream.lifeline.IsCut()) {
      endings[id] = v1::END_REASON_TARGET_EXITED;
    } else if (stream.lifeline.IsForbidden()) {
      endings[id] = v1::END_REASON_ACCESS_WITHDRAWN;
    } else if (stream.deadline_ns <= MonotonicNs()) {
      endings[id] = v1::END_REASON_DURATION;
    } else {
      others.push_back(&stream);
    }
  }
  End(endings);
  if (MonotonicNs() < misses_due_ns_) return;
  misses_due_ns_ = MonotonicNs() + kNsPerSecond;
  CountMisses(others);
}

void Hub::Monitor() {
  pthread_setname_np(pthread_self(), "tracerd-streams");
  while (true) {
    std::unique_lock lock(registry_.mutex());
    if (stopping_) return;
    wakeup_.Clear();
    EndThoseDue();
    bool soon = CheckMachine();
    soon |= guard_.Step(Flows());

    std::vector<pollfd> fds = {
        {wakeup_.fd(), POLLIN, 0}, {hotplug_.fd(), POLLIN, 0}, {cgroups_.fd(), POLLIN, 0}};
    std::vector<std::shared_ptr<const UniqueFd>> held;
    const uint64_t now_ns = MonotonicNs();
    uint64_t until_ns = now_ns + (soon ? kQuickTickNs : kTickNs);
    for (const auto& [id, stream] : streams_) {
      until_ns = std::clamp(stream.deadline_ns, now_ns, until_ns);
      if (stream.census) {
        until_ns =
            std::clamp(stream.census->Tick(stream.flow->settings().target), now_ns, until_ns);
      }
      if (const auto& signal = held.emplace_back(stream.lifeline.signal())) {
        fds.push_back({signal->get(), POLLIN, 0});
      }
    }
    const bool trim = now_ns >= trim_due_ns_;
    if (trim) {
      const uint64_t pause_ns = std::max(now_ns - ended_ns_, kFirstTrimNs);
      trim_due_ns_ = pause_ns < kLastTrimNs ? now_ns + pause_ns : UINT64_MAX;
    }
    if (streams_.empty()) until_ns = trim_due_ns_;
    const bool idle = until_ns == UINT64_MAX;
    lock.unlock();
    if (trim) malloc_trim(0);
    poll(fds.data(), fds.size(), idle ? -1 : static_cast<int>((until_ns - now_ns) / kNsPerMs) + 1);
  }
}

}  // namespace tracerd::subscriptions

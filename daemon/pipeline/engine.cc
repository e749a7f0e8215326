#include "daemon/pipeline/engine.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <future>

#include "daemon/pipeline/feed.h"
#include "lib/base/clock.h"

namespace tracerd::pipeline {
namespace {

// The kernel takes a record's time just before it writes the record. Waiting this long for it keeps
// the order without hearing from every CPU, so an idle one holds nothing back.
constexpr int kSlackMs = 5;

// The kernel wakes us only for a ring that is filling, so a timer picks up what trickles in.
constexpr int kPollMs = 10;

// Samples that hold their stacks come at a steady and low rate, at which a pass costs more than the
// few that it finds. So they are left to pile up for this long, unless something else happens.
constexpr uint64_t kWideWaitNs = 100 * kNsPerMs;

constexpr size_t kBehindBytes = size_t{16} << 10;

size_t UsableCpus() {
  cpu_set_t cpus;
  // It fails only on a machine with more CPUs than the set holds.
  return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : kMaxWorkers;
}

bool HoldOnlyWideRecords(const std::vector<std::shared_ptr<capture::Ring>>& rings) {
  bool any = false;
  for (const auto& ring : rings) {
    if (ring->cursor().Available() == 0) continue;
    if (ring->kind() != capture::RingKind::kWideEvents) return false;
    any = true;
  }
  return any;
}

}  // namespace

Engine::Engine(capture::Rings& rings)
    : rings_(rings), dispatcher_(UsableCpus()), thread_([this] { Loop(); }) {}

Engine::~Engine() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wakeup_.Signal();
  thread_.join();
}

void Engine::RunInOrder(const std::function<void()>& action) { RunAt(MonotonicNs(), action); }
void Engine::RunSoon(const std::function<void()>& action) { RunAt(0, action); }

void Engine::RunAt(uint64_t time_ns, const std::function<void()>& action) {
  const auto task = std::make_shared<std::packaged_task<void()>>(action);
  std::future<void> done = task->get_future();
  {
    const std::scoped_lock lock(mutex_);
    posted_.emplace(time_ns, Action{[task] { (*task)(); }});
  }
  wakeup_.Signal();
  done.get();
}

void Engine::Add(Sink& sink) {
  sinks_.push_back(&sink);
  for (const auto& member : sink.events().members()) {
    dispatcher_.AddRoute(member.id, sink, member.request);
  }
}

void Engine::Remove(Sink& sink) {
  std::erase(sinks_, &sink);
  std::erase_if(actions_, [&](const auto& action) { return action.second.sink == &sink; });
  for (const auto& member : sink.events().members()) dispatcher_.RemoveRoute(member.id);
}

void Engine::Add(Feed& feed) { feeds_.push_back(&feed); }
void Engine::Remove(Feed& feed) { std::erase(feeds_, &feed); }

void Engine::Settle(Sink& sink) {
  const std::vector<Growth> growth = sink.ReadCounters(std::nullopt);
  sink.OnGrowth(growth, MonotonicNs());
}

void Engine::Loop() {
  pthread_setname_np(pthread_self(), "tracerd-drain");
  std::vector<RingToDrain> drains;
  while (true) {
    const uint64_t start_ns = MonotonicNs();
    {
      const std::scoped_lock lock(mutex_);
      if (stopping_) return;
      actions_.merge(posted_);
    }
    std::vector<std::shared_ptr<capture::Ring>> rings = rings_.All();
    drains.clear();
    for (const auto& ring : rings) {
      if (ring->kind() == capture::RingKind::kTwins) continue;
      drains.push_back(
          {ring->cpu(), &ring->cursor(), {}, ring->kind() != capture::RingKind::kEvents});
    }
    // The time that stacks take to copy must not cost events.
    const bool behind = std::ranges::any_of(drains, [](const RingToDrain& ring) {
      return ring.cursor->Available() >= std::max(ring.cursor->capacity() / 8, kBehindBytes);
    });
    dispatcher_.Drain(drains, start_ns);
    for (const auto& ring : rings) {
      if (ring->kind() == capture::RingKind::kTwins)
        twins_.Drain(ring->cpu(), ring->cursor(), behind);
    }
    for (const RingToDrain& drain : drains) {
      if (drain.loss_ns) ScheduleLoss(drain.cpu, *drain.loss_ns);
    }
    Advance(start_ns - kSlackMs * kNsPerMs);
    twins_.Expire(start_ns - kSlackMs * kNsPerMs);
    for (Feed* feed : feeds_) feed->FlushIfDue();
    if (sinks_.empty()) {  // an idle daemon keeps no buffers
      rings.clear();
      dispatcher_.Rest();
      twins_ = {};
    }
    workers_ = dispatcher_.workers();
    Wait(rings);
  }
}

void Engine::Wait(const std::vector<std::shared_ptr<capture::Ring>>& rings) {
  std::vector<pollfd> fds = {{.fd = wakeup_.fd(), .events = POLLIN}};
  for (const auto& ring : rings) fds.push_back({ring->owner().fd(), POLLIN, 0});
  int timeout_ms = sinks_.empty() ? -1 : kPollMs;
  const bool pressing = merger().HasNarrowRecords() || !actions_.empty();
  if (pressing) timeout_ms = kSlackMs;
  const uint64_t latest_ns = pressing ? 0 : MonotonicNs() + kWideWaitNs;
  while (poll(fds.data(), fds.size(), timeout_ms) == 0 && MonotonicNs() < latest_ns) {
    if (!HoldOnlyWideRecords(rings)) break;
  }
  if (fds[0].revents != 0) wakeup_.Clear();
}

// The ring's own loss records name no event and come only with the next record, so the count is
// taken from each event's counter. It is reported at its place in the order of events.
void Engine::ScheduleLoss(uint32_t cpu, uint64_t from_ns) {
  for (Sink* sink : sinks_) {
    std::vector<Growth> growth = sink->ReadCounters(cpu);
    if (growth.empty()) continue;
    auto report = [sink, growth = std::move(growth), until_ns = MonotonicNs()] {
      sink->OnGrowth(growth, until_ns);
    };
    actions_.emplace(from_ns, Action{std::move(report), sink});
  }
}

void Engine::Advance(uint64_t until_ns) {
  while (!actions_.empty() && actions_.begin()->first <= until_ns) {
    const auto action = actions_.extract(actions_.begin());
    dispatcher_.Emit(action.key());
    action.mapped().run();
  }
  dispatcher_.Emit(until_ns);
}

}  // namespace tracerd::pipeline

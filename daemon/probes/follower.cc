#include "daemon/probes/follower.h"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include "daemon/kernel/procfs.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

namespace tracerd::probes {
namespace {

// How often to look at a file that nobody streams, at one that is streamed, and at one that is
// streamed and has changed within kHurryNs.
constexpr int kIdleMs = 5000;
constexpr int kStreamedMs = 250;
constexpr int kHurryMs = 10;
constexpr int64_t kHurryNs = 2 * kNsPerSecond;

}  // namespace

Follower::Follower(resolver::Resolver& resolver, kernel::Kernel& kernel, std::mutex& mutex,
                   std::function<void()> on_change)
    : resolver_(resolver),
      kernel_(kernel),
      mutex_(mutex),
      on_change_(std::move(on_change)),
      watcher_([this] { WatchLoop(); }),
      repairer_([this] { RepairLoop(); }) {}

Follower::~Follower() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  work_.notify_one();
  Wake();
  watcher_.join();
  repairer_.join();
}

void Follower::Track(const std::shared_ptr<Family>& family) {
  families_.push_back(family);
  if (!family->waiting()) return;
  family->Inspect();
  has_work_ = true;
  work_.notify_one();
}

Follower::Families Follower::Live() {
  std::erase_if(families_, [](const auto& family) { return family.expired(); });
  Families live;
  for (const auto& weak : families_) {
    if (auto family = weak.lock()) live.push_back(std::move(family));
  }
  return live;
}

void Follower::Inspect(const Families& families) {
  bool changed = false;
  for (const auto& family : families) changed |= family->Inspect();
  if (changed) on_change_();
}

void Follower::Refresh(const Families& families) {
  Families behind;
  {
    const std::scoped_lock lock(mutex_);
    Inspect(families);
    for (const auto& family : families) {
      if (family->Untried()) behind.push_back(family);
    }
  }
  for (const auto& family : behind) Repair(*family);
}

void Follower::Repair(Family& family) {
  const std::scoped_lock one_at_a_time(repair_mutex_);
  std::unique_lock lock(mutex_);
  const std::optional<Version> version = family.Untried();
  if (!version || stopping_) return;
  lock.unlock();
  auto build = family.ResolveAgain(resolver_, kernel_);
  lock.lock();
  if (build.ok()) {
    spdlog::info("resolved {}{}", Quoted(family.spec()), family.waiting() ? "" : " again");
  } else if (MessageOf(build.status()) != family.problem()) {
    spdlog::warn("{} is {}: {}", Quoted(family.spec()), family.waiting() ? "waiting" : "stale",
                 Printable(MessageOf(build.status())));
  }
  const bool resolved = build.ok();
  family.Conclude(*version, std::move(build));
  if (!resolved) return;
  family.Inspect();  // it may have changed again meanwhile
  on_change_();
  Wake();
}

void Follower::Sweep(Family& family) {
  std::unique_lock lock(mutex_);
  for (const std::shared_ptr<Build>& build : family.TakeDueBuilds()) {
    const uint64_t inode = build->stamp().inode;
    lock.unlock();
    const bool running = kernel::IsInodeMapped(inode);
    lock.lock();
    if (running) continue;
    family.Forget(*build);
    on_change_();
  }
}

void Follower::WatchLoop() {
  pthread_setname_np(pthread_self(), "tracerd-watch");
  uint64_t idle_due_ns = 0;
  for (bool woken = true;;) {
    std::unique_lock lock(mutex_);
    if (stopping_) return;
    Families families = Live();
    int timeout_ms = kIdleMs;
    if (woken) {
      for (const auto& family : families) {
        if (family->users == 0 || family->name().path.empty()) continue;
        alarm_.Watch(family->name().root.get(), family->name().path);
      }
      alarm_.Commit();
    }
    if (MonotonicNs() < idle_due_ns) {
      std::erase_if(families, [](const auto& family) { return family->users == 0; });
    } else {
      idle_due_ns = MonotonicNs() + kIdleMs * kNsPerMs;
    }
    Inspect(families);
    for (const auto& family : families) {
      has_work_ = has_work_ || family->Untried() || family->HasDueBuilds();
      if (family->users == 0) continue;
      const bool hurry = !family->current() && WallNs() - family->changed_wall_ns() < kHurryNs;
      timeout_ms = std::min(timeout_ms, hurry ? kHurryMs : kStreamedMs);
    }
    if (has_work_) work_.notify_one();
    families.clear();
    lock.unlock();
    woken = alarm_.Wait(timeout_ms);
  }
}

void Follower::RepairLoop() {
  pthread_setname_np(pthread_self(), "tracerd-repair");
  while (true) {
    std::unique_lock lock(mutex_);
    work_.wait(lock, [this] { return has_work_ || stopping_; });
    if (stopping_) return;
    has_work_ = false;
    const Families families = Live();
    lock.unlock();
    for (const auto& family : families) Repair(*family);
    for (const auto& family : families) Sweep(*family);
  }
}

}  // namespace tracerd::probes

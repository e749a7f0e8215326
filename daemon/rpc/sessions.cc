#include "daemon/rpc/sessions.h"

#include <pthread.h>

#include <algorithm>

#include "lib/base/clock.h"

namespace tracerd::rpc {
namespace {

// They count towards no quota, so beyond this many of one owner the next is dropped at once.
constexpr int kMaxFinished = 16;

}  // namespace

Sessions::~Sessions() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  if (sweeper_.joinable()) sweeper_.join();
}

Usage Sessions::UsageLocked(const std::string& owner) const {
  Usage sum;
  for (const auto& [session, entry] : entries_) {
    if (entry.finished || session->peer.identity.name() != owner) continue;
    sum = sum + entry.usage;
  }
  return sum;
}

Usage Sessions::UsageOf(const std::string& owner) const {
  const std::scoped_lock lock(mutex_);
  return UsageLocked(owner);
}

absl::Status Sessions::Reserve(const Pointer& session,
                               const std::function<absl::StatusOr<Usage>(const Usage&)>& admit) {
  const std::scoped_lock lock(mutex_);
  ASSIGN_OR_RETURN(const Usage usage, admit(UsageLocked(session->peer.identity.name())));
  entries_[session] = {usage};
  return absl::OkStatus();
}

void Sessions::Publish(const Pointer& session, uint64_t private_probes, uint64_t linger_ns) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_.at(session);
  entry.usage.private_probes = private_probes;
  entry.started = true;
  entry.linger_ns = linger_ns;
  if (linger_ns != 0 && !sweeper_.joinable()) sweeper_ = std::thread([this] { Sweep(); });
}

void Sessions::Release(const Pointer& session, bool finished) {
  {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(session);
    if (found == entries_.end()) return;
    if (!found->second.started) return static_cast<void>(entries_.erase(found));
    const auto is_peer = [&](const auto& other) {
      return other.second.finished &&
             other.first->peer.identity.name() == session->peer.identity.name();
    };
    if (finished && std::ranges::count_if(entries_, is_peer) >= kMaxFinished) {
      found->second.linger_ns = 0;
    }
    found->second.finished |= finished;
  }
  DropExpired();
  changed_.notify_one();
}

void Sessions::Dismiss(const Pointer& session) {
  {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(session);
    // One that is being read lingers on, since its last events and its summary are still to come.
    if (found == entries_.end() || (!found->second.finished && !session->detached_ns())) return;
    found->second.linger_ns = 0;
  }
  DropExpired();
}

void Sessions::DropExpired() {
  std::vector<Pointer> expired;
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(entries_, [&](const auto& one) {
      const std::optional<uint64_t> detached_ns = one.first->detached_ns();
      if (!detached_ns || MonotonicNs() < *detached_ns + one.second.linger_ns) return false;
      expired.push_back(one.first);
      return true;
    });
  }
  for (const Pointer& session : expired) session->End(v1::END_REASON_CANCELLED);
}

void Sessions::Sweep() {
  pthread_setname_np(pthread_self(), "tracerd-linger");
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    uint64_t due_ns = UINT64_MAX;
    for (const auto& [session, entry] : entries_) {
      if (const auto ns = session->detached_ns()) due_ns = std::min(due_ns, *ns + entry.linger_ns);
    }
    if (const uint64_t now_ns = MonotonicNs(); due_ns == UINT64_MAX) {
      changed_.wait(lock);
    } else if (due_ns > now_ns) {
      changed_.wait_for(lock, std::chrono::nanoseconds(due_ns - now_ns));
    } else {
      lock.unlock();
      DropExpired();
      lock.lock();
    }
  }
}

std::vector<Sessions::Pointer> Sessions::All(bool finished) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Pointer> all;
  for (const auto& [session, entry] : entries_) {
    if (entry.started && (finished || !entry.finished)) all.push_back(session);
  }
  return all;
}

}  // namespace tracerd::rpc

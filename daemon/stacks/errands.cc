#include "daemon/stacks/errands.h"

#include <pthread.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

namespace tracerd::stacks {
namespace {

constexpr size_t kMaxWaiting = 65'536;
constexpr std::chrono::seconds kIdleTime{2};

}  // namespace

struct Errands::State {
  const char* name = nullptr;
  std::mutex mutex;
  std::condition_variable posted;
  std::condition_variable emptied;
  std::deque<std::function<void()>> queue;  // the first may be running
  bool has_thread = false;

  void Run() {
    pthread_setname_np(pthread_self(), name);
    std::unique_lock lock(mutex);
    while (posted.wait_for(lock, kIdleTime, [this] { return !queue.empty(); })) {
      std::function<void()> errand = std::move(queue.front());
      lock.unlock();
      errand();
      errand = nullptr;
      lock.lock();
      queue.pop_front();
      if (queue.empty()) emptied.notify_all();
    }
    has_thread = false;
  }
};

Errands::Errands(const char* thread_name) : state_(std::make_shared<State>()) {
  state_->name = thread_name;
}

bool Errands::Post(std::function<void()> errand) {
  const std::scoped_lock lock(state_->mutex);
  if (state_->queue.size() >= kMaxWaiting) return false;
  if (!state_->has_thread) {
    try {
      std::thread([state = state_] { state->Run(); }).detach();
    } catch (const std::system_error&) {
      return false;
    }
    state_->has_thread = true;
  }
  state_->queue.push_back(std::move(errand));
  state_->posted.notify_one();
  return true;
}

void Errands::WaitUntilIdle(std::chrono::milliseconds patience) {
  std::unique_lock lock(state_->mutex);
  state_->emptied.wait_for(lock, patience, [this] { return state_->queue.empty(); });
}

}  // namespace tracerd::stacks

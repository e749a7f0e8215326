#include "daemon/kernel/reaper.h"

#include <pthread.h>

namespace tracerd::kernel {

Reaper::Reaper() : thread_([this] { Run(); }) {}

Reaper::~Reaper() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Reaper::Release(std::shared_ptr<const void> object) {
  const std::scoped_lock lock(mutex_);
  objects_.push_back(std::move(object));
  ++given_;
  changed_.notify_all();
}

void Reaper::Wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this, goal = given_] { return dropped_ >= goal; });
}

void Reaper::Run() {
  pthread_setname_np(pthread_self(), "tracerd-reaper");
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopping_ || !objects_.empty(); });
    if (objects_.empty()) return;
    std::shared_ptr<const void> object = std::move(objects_.front());
    objects_.pop_front();
    lock.unlock();
    object.reset();
    lock.lock();
    ++dropped_;
    changed_.notify_all();
  }
}

}  // namespace tracerd::kernel

#include "daemon/pipeline/crew.h"

#include <pthread.h>

namespace tracerd::pipeline {

void Crew::Resize(size_t workers) {
  if (workers == size()) return;
  {
    const std::scoped_lock lock(mutex_);
    wanted_workers_ = workers;
  }
  has_task_.notify_all();
  for (; size() > workers; helpers_.pop_back()) helpers_.back().join();
  while (size() < workers) helpers_.emplace_back([this, worker = size()] { Help(worker); });
}

void Crew::WorkOnNext(size_t worker, std::unique_lock<std::mutex>& lock) {
  const size_t task = next_task_++;
  lock.unlock();
  (*work_)(task, worker);
  lock.lock();
  done_[task] = true;
}

void Crew::Help(size_t worker) {
  pthread_setname_np(pthread_self(), "tracerd-decode");
  std::unique_lock lock(mutex_);
  while (true) {
    has_task_.wait(lock, [&] { return worker >= wanted_workers_ || next_task_ < done_.size(); });
    if (worker >= wanted_workers_) return;
    WorkOnNext(worker, lock);
    task_done_.notify_one();
  }
}

void Crew::Run(size_t tasks, const Work& work, const std::function<void(size_t task)>& finish) {
  std::unique_lock lock(mutex_);
  work_ = &work;
  done_.assign(tasks, false);
  next_task_ = 0;
  has_task_.notify_all();
  for (size_t task = 0; task < tasks; ++task) {
    while (!done_[task] && next_task_ < tasks) WorkOnNext(0, lock);
    task_done_.wait(lock, [&]() -> bool { return done_[task]; });
    lock.unlock();
    finish(task);
    lock.lock();
  }
}

}  // namespace tracerd::pipeline

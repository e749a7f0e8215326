// Threads that help one thread through a list of tasks whose results it needs in order.

#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace tracerd::pipeline {

// Belongs to one thread, which is worker 0. A task should take far longer than a lock does.
class Crew {
 public:
  using Work = std::function<void(size_t task, size_t worker)>;

  Crew() = default;
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew() { Resize(1); }

  // The number of workers, with the owner.
  size_t size() const { return helpers_.size() + 1; }
  void Resize(size_t workers);

  // Calls `work` once for each task, on any worker. Calls `finish` for each on the owner's thread,
  // in order, as soon as its work is done.
  void Run(size_t tasks, const Work& work, const std::function<void(size_t task)>& finish);

 private:
  void Help(size_t worker);
  void WorkOnNext(size_t worker, std::unique_lock<std::mutex>& lock);

  std::vector<std::thread> helpers_;

  std::mutex mutex_;
  std::condition_variable has_task_;
  std::condition_variable task_done_;
  size_t wanted_workers_ = 1;
  const Work* work_ = nullptr;
  std::vector<bool> done_;  // one for each task
  size_t next_task_ = 0;
};

}  // namespace tracerd::pipeline

// The thread that drains the rings and runs the pipeline: merge, decode, filter, batch.
//
// Everything that it touches belongs to it, so there is no lock on the way of an event. Other
// threads change that state by handing it functions to run. It never waits for them or for a
// client.

#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "daemon/capture/rings.h"
#include "daemon/kernel/wakeup.h"
#include "daemon/pipeline/dispatcher.h"
#include "daemon/pipeline/sink.h"
#include "daemon/stacks/twin_store.h"

namespace tracerd::pipeline {

class Feed;

class Engine {
 public:
  explicit Engine(capture::Rings& rings);
  ~Engine();

  // For other threads. Runs `action` on the engine's thread and waits for it. By then every record
  // from before the call has been handled, and none from after it.
  void RunInOrder(const std::function<void()>& action);

  // The same, for an instant that has only just passed.
  void RunAt(uint64_t time_ns, const std::function<void()>& action);

  // The same, but at the next opportunity.
  void RunSoon(const std::function<void()>& action);

  // How many threads drain and decode at the moment.
  size_t workers() const { return workers_; }

  // The rest is for the engine's thread.

  void Add(Sink& sink);
  void Remove(Sink& sink);
  void Add(Feed& feed);
  void Remove(Feed& feed);

  // Tells a sink at once what its counters say, so that its account is up to date.
  static void Settle(Sink& sink);

  const Merger& merger() const { return dispatcher_.merger(); }
  stacks::TwinStore& twins() { return twins_; }

 private:
  struct Action {
    std::function<void()> run;
    Sink* sink = nullptr;  // the one to which it reports a loss
  };

  void Loop();
  void Wait(const std::vector<std::shared_ptr<capture::Ring>>& rings);
  void ScheduleLoss(uint32_t cpu, uint64_t from_ns);
  void Advance(uint64_t until_ns);

  capture::Rings& rings_;
  kernel::Wakeup wakeup_;

  std::mutex mutex_;  // for the next two
  std::multimap<uint64_t, Action> posted_;
  bool stopping_ = false;

  Dispatcher dispatcher_;
  stacks::TwinStore twins_;
  std::multimap<uint64_t, Action> actions_;  // by the time at which they are due
  std::vector<Sink*> sinks_;
  std::vector<Feed*> feeds_;
  std::atomic<size_t> workers_ = 1;

  std::thread thread_;
};

}  // namespace tracerd::pipeline

// The open streams: starts them, lists them, and ends them when their time has come.

#pragma once

#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "daemon/kernel/cpus.h"
#include "daemon/kernel/wakeup.h"
#include "daemon/subscriptions/flow.h"
#include "daemon/subscriptions/lifeline.h"
#include "daemon/subscriptions/subscriber.h"

namespace tracerd::subscriptions {

inline constexpr size_t kMaxStreams = 2048;

struct Caller {
  uint32_t pid = 0;  // 0 if it is outside our pid namespace
  std::string user;
};

// Thread-safe, under the registry's lock.
class Hub {
 public:
  Hub(kernel::Kernel& kernel, probes::Registry& registry, uint64_t ring_bytes);
  ~Hub();

  uint64_t ring_bytes() const { return pool_.ring_bytes(); }
  size_t drain_threads() { return pool_.engine().workers(); }

  // The subscriber's queue begins with `ready`. Whoever reads it calls Cancel() if it stops before
  // the summary.
  absl::StatusOr<std::shared_ptr<Subscriber>> Subscribe(const v1::SubscribeRequest& request,
                                                        const Caller& caller);

  absl::Status Cancel(uint64_t id);
  v1::ListStreamsResponse List();

  // Ends every stream, and refuses new ones.
  void Shutdown();

 private:
  struct Stream {
    std::shared_ptr<Subscriber> subscriber;
    std::shared_ptr<Flow> flow;
    probes::Probes probes;
    v1::StreamInfo info;
    Lifeline lifeline;
    uint64_t deadline_ns = UINT64_MAX;
    uint64_t missed = 0;  // the flow's, when the subscriber was last told
  };

  using Endings = std::map<uint64_t, v1::EndReason>;

  absl::StatusOr<std::shared_ptr<Flow>> FlowFor(Settings settings);
  std::vector<std::shared_ptr<Flow>> Flows() const;
  void OnProbesChanged();
  void End(const Endings& endings);
  void CountMisses(const std::vector<Stream*>& streams);
  void UpdateOwnProcesses();
  void CheckMachine();
  void EndThoseDue();
  void Monitor();

  kernel::Kernel& kernel_;
  probes::Registry& registry_;
  SourcePool pool_;
  kernel::HotplugWatcher hotplug_;
  kernel::Wakeup wakeup_;
  std::map<uint64_t, Stream> streams_;
  uint64_t last_id_ = 0;
  uint64_t misses_due_ns_ = 0;
  bool stopping_ = false;
  std::thread monitor_;
};

}  // namespace tracerd::subscriptions

// The open streams: starts them, lists them, and ends them when their time has come.

#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "daemon/kernel/cpus.h"
#include "daemon/kernel/wakeup.h"
#include "daemon/subscriptions/census.h"
#include "daemon/subscriptions/flow.h"
#include "daemon/subscriptions/guard.h"
#include "daemon/subscriptions/lifeline.h"
#include "daemon/subscriptions/subscriber.h"

namespace tracerd::subscriptions {

inline constexpr size_t kMaxStreams = 2048;

using probes::Caller;

// What a stream's listing says from its start.
v1::StreamInfo MakeInfo(uint64_t id, const v1::SubscribeRequest& request, const Caller& caller);

// Thread-safe, under the registry's lock.
class Hub {
 public:
  Hub(kernel::Kernel& kernel, probes::Registry& registry, uint64_t ring_bytes);
  ~Hub();

  uint64_t ring_bytes() const { return pool_.ring_bytes(); }
  size_t drain_threads() { return pool_.engine().workers(); }

  // Checks a request and resolves its specs, which can take long. Arms nothing. `coming` is as for
  // Catalog.
  absl::StatusOr<Settings> Prepare(const v1::SubscribeRequest& request, const Caller& caller,
                                   const probes::Probes* coming = nullptr);

  // `settings` were prepared from `request`. The subscriber's queue begins with `ready`. Whoever
  // reads it calls Cancel() if it stops before the summary.
  absl::StatusOr<std::shared_ptr<Subscriber>> Subscribe(const v1::SubscribeRequest& request,
                                                        Settings settings, const Caller& caller);

  bool NamesEvent(const std::string& word, const Caller& caller);
  bool NoneIsDeclared(const probes::Probes& probes);
  probes::Probes ProbesNamed(const std::string& word, const Caller& caller);

  // See subscriptions::CheckFilter().
  absl::Status CheckFilter(const spec::Filter& filter, const std::vector<Event>& events,
                           pipeline::Details& details);

  absl::Status Cancel(uint64_t id, v1::EndReason reason = v1::END_REASON_CANCELLED);

  // Whether the caller could have all the events of an open stream. True if it is not open.
  bool IsWithinRights(uint64_t id, const Caller& caller);

  v1::ListStreamsResponse List();
  size_t stream_count();

  // What was known of it at its start.
  std::optional<v1::StreamInfo> Find(uint64_t id);

  // For a stream that is served elsewhere.
  uint64_t NewId() { return ++last_id_; }

  // Says what each probe costs, and which are throttled.
  void AddLoads(v1::ListProbesResponse& probes);

  Ledger& ledger() { return ledger_; }
  // Gives the ledger's totals, the load, and the use of the queues.
  void Describe(v1::GetHealthResponse& health);

  void SetDefaultBudgets(const DefaultBudgets& budgets);

  // Returns once every event up to now is in its subscribers' queues.
  void Flush();

  // Ends every stream, and refuses new ones.
  void Shutdown();

 private:
  struct OpenStream {
    std::shared_ptr<Subscriber> subscriber;
    std::shared_ptr<Flow> flow;
    probes::Probes probes;
    v1::StreamInfo info;
    Lifeline lifeline;
    bool is_left_out = false;  // its client's own hits are, from every stream
    uint64_t deadline_ns = UINT64_MAX;
    uint64_t missed = 0;             // the flow's, when the subscriber was last told
    std::shared_ptr<Census> census;  // if it counts

    pipeline::Outlet& outlet() const { return census ? census->outlet() : *subscriber; }
    const std::vector<Event>& events() const {
      return census ? census->plan().events : flow->settings().events;
    }
  };

  using Endings = std::map<uint64_t, v1::EndReason>;

  absl::StatusOr<std::shared_ptr<Flow>> FlowFor(Settings settings);
  std::vector<std::shared_ptr<Flow>> Flows() const;
  Reports FirstNotices(const v1::SubscribeRequest& request, const Settings& settings) const;
  void OnProbesChanged();
  void End(const Endings& endings);
  void CountMisses(const std::vector<OpenStream*>& streams);
  void UpdateOwnProcesses();
  void MatchCgroups(capture::Target& target);
  bool CheckMachine();
  void EndThoseDue();
  void Monitor();

  kernel::Kernel& kernel_;
  probes::Registry& registry_;
  Ledger ledger_;
  SourcePool pool_;
  kernel::HotplugWatcher hotplug_;
  kernel::Wakeup wakeup_;
  std::map<uint64_t, OpenStream> streams_;
  kernel::CgroupTree cgroups_;
  Guard guard_;
  std::atomic<uint64_t> last_id_ = 0;
  uint64_t misses_due_ns_ = 0;
  uint64_t ended_ns_ = 0;  // when the last stream ended
  uint64_t trim_due_ns_ = UINT64_MAX;
  bool stopping_ = false;
  std::thread monitor_;
};

}  // namespace tracerd::subscriptions

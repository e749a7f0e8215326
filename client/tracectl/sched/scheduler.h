// Follows every thread of a machine through the scheduler's events, for a view to look at.
//
// A thread is woken and switched in by others, so those events are the whole machine's. Which
// threads belong to the target shows in the events that only the target has: its own switches out,
// and its exits. So a thread may have run once before it is known to belong.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "client/tracectl/ranking/waits.h"

namespace tracerd::tracectl {

// Who a thread is, at some moment.
struct ThreadName {
  uint32_t pid = 0;  // 0 until it has been seen to leave a CPU
  uint32_t tid = 0;
  std::string comm;
};

struct SchedFigures {
  Waits woken;      // from a wake-up until it ran
  Waits preempted;  // from losing the CPU while runnable until it ran again
  uint64_t run_ns = 0;
  uint64_t switches = 0;  // off a CPU
  uint64_t migrations = 0;
};

struct SchedThread {
  enum class State : uint8_t { kUnknown, kRunning, kBlocked, kWoken, kPreempted };

  uint64_t serial = 0;  // unlike its tid, never used again
  uint32_t host = 0;
  ThreadName name;
  bool in_target = false;
  SchedFigures figures;

  State state = State::kUnknown;
  Instant since;  // in that state

  // How it last left a CPU, while it is off one and if that was an event of the target.
  struct Absence {
    Instant from;
    char state = 0;
    const client::Stack* stack = nullptr;
  };
  std::optional<Absence> absence;
};

using SchedThreadPtr = std::shared_ptr<SchedThread>;

// A switch, or a migration of `next`. A null thread is the idle one.
struct SchedStep {
  uint32_t host = 0;
  Instant at;
  uint32_t cpu = 0;                  // of a migration, where to
  std::optional<uint32_t> from_cpu;  // only of a migration
  SchedThreadPtr prev;
  SchedThreadPtr next;
  std::string prev_comm;
  std::string next_comm;
  char prev_state = 0;               // as ps shows it
  std::optional<uint64_t> run_ns;    // of `prev`
  std::optional<uint64_t> delay_ns;  // for which `next` was runnable
  bool woken = false;                // that began with a wake-up
};

class SchedView {
 public:
  virtual ~SchedView() = default;

  virtual void OnStep(const SchedStep& /*step*/) {}
  // A thread of the target is back on a CPU, or the trace has ended without that.
  virtual void OnAbsenceEnd(const SchedThread& /*thread*/, Instant /*at*/) {}
  // The last call for a thread of the target.
  virtual void OnThreadEnd(const SchedThread& /*thread*/) {}

  // What can be written so far, and with `last` all the rest.
  virtual std::string TakeOutput(bool last) = 0;
  virtual bool full() const { return false; }
};

// Of one host.
class Scheduler {
 public:
  // A thread as a tracepoint names it. The id is that of the initial pid namespace.
  struct Named {
    uint32_t id = 0;
    std::string_view comm;
  };

  Scheduler(uint32_t host, SchedView& view) : host_(host), view_(view) {}

  // Events of the whole machine.
  void Wake(const client::Event& event, Named thread);
  void Switch(const client::Event& event, Named prev, uint64_t prev_state, Named next);
  void Migrate(const client::Event& event, Named thread, uint32_t from_cpu, uint32_t to_cpu);

  // Events of the target. `stack` may be null.
  void TargetLeaves(const client::Event& event, Named thread, uint64_t state,
                    const client::Stack* stack);
  void TargetExits(const client::Event& event, Named thread);

  // After a loss, no thread's state is known.
  void Forget();
  void Finish();

  // Switches of the target's threads that did not follow from their state.
  uint64_t unpaired() const { return unpaired_; }

 private:
  SchedThreadPtr Find(Named named);
  void SwitchOut(const client::Event& event, SchedStep& step);
  void SwitchIn(SchedStep& step);
  void End(SchedThread& thread);

  const uint32_t host_;
  SchedView& view_;
  absl::flat_hash_map<uint32_t, SchedThreadPtr> threads_;
  uint64_t serials_ = 0;
  uint64_t unpaired_ = 0;
  Instant now_;
};

}  // namespace tracerd::tracectl

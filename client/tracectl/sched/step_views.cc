// The views that print a line for each step: the timeline, and the map of threads on CPUs.

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "client/tracectl/output/field_formatter.h"
#include "client/tracectl/ranking/tracepoint_analysis.h"
#include "client/tracectl/sched/views.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

// A thread is known to belong to the target once it has left a CPU, so steps wait for that.
constexpr std::chrono::seconds kHold(1);
constexpr size_t kMaxHeldSteps = 1'000'000;

bool InTarget(const SchedThreadPtr& thread) { return thread != nullptr && thread->in_target; }

std::string TaskText(const SchedThreadPtr& thread, const std::string& comm) {
  return thread ? Printable(FormatTask(comm, thread->name.pid, thread->name.tid)) : "idle";
}

JsonObject WithTask(JsonObject record, const SchedThreadPtr& thread, const std::string& comm) {
  if (!thread) return record.Add("idle", true);
  AddTask(comm, thread->name.pid, thread->name.tid, record);
  return record;
}

class StepView : public SchedView {
 public:
  StepView(SchedViewSettings settings, const HostNames& hosts)
      : settings_(std::move(settings)), hosts_(hosts) {}

  void OnStep(const SchedStep& step) final { held_.push_back(step); }

  std::string TakeOutput(bool last) final {
    std::string text;
    for (; !held_.empty(); held_.pop_front()) {
      const SchedStep& step = held_.front();
      if (!last && held_.size() < kMaxHeldSteps && held_.back().at.time - step.at.time < kHold)
        break;
      const bool here = Covers(step.cpu) || (step.from_cpu && Covers(*step.from_cpu));
      if (here) text += Format(step, InTarget(step.prev) || InTarget(step.next));
    }
    return text;
  }

 protected:
  // Gets every step of the chosen CPUs.
  virtual std::string Format(const SchedStep& step, bool of_target) = 0;

  const SchedViewSettings& settings() const { return settings_; }

  JsonObject RecordOf(std::string_view type, const SchedStep& step) const {
    return hosts_.Record(type, step.host)
        .Add("time", step.at.time)
        .AddInt64("mono_ns", step.at.mono_ns, settings_.quote_int64)
        .Add("cpu", step.cpu);
  }

  std::string Opening(const SchedStep& step) const {
    return hosts_.Prefix(step.host) + FormatMono(step.at.mono_ns);
  }

 private:
  bool Covers(uint32_t cpu) const {
    return settings_.cpus.empty() || std::ranges::count(settings_.cpus, cpu) != 0;
  }

  const SchedViewSettings settings_;
  const HostNames& hosts_;
  std::deque<SchedStep> held_;
};

class TimelineView : public StepView {
 public:
  using StepView::StepView;

 private:
  std::string Format(const SchedStep& step, bool of_target) override {
    const uint64_t least_ns = settings().slower_than_ns;
    const bool slow = InTarget(step.next) && step.delay_ns.value_or(0) >= least_ns;
    if (!of_target || (least_ns != 0 && !slow)) return "";
    if (!step.from_cpu) return settings().json ? SwitchRecord(step).Line() : SwitchText(step);
    if (settings().json) {
      const JsonObject record = RecordOf("migration", step).Add("from_cpu", *step.from_cpu);
      return WithTask(record, step.next, step.next_comm).Line();
    }
    return fmt::format("{} [{:03}] {:>28} migrated from CPU {}\n", Opening(step), step.cpu,
                       TaskText(step.next, step.next_comm), *step.from_cpu);
  }

  JsonObject SwitchRecord(const SchedStep& step) const {
    JsonObject prev = WithTask({}, step.prev, step.prev_comm);
    if (step.prev)
      prev.Add("state", std::string(1, step.prev_state)).AddIfSet("run_ns", step.run_ns);
    JsonObject next = WithTask({}, step.next, step.next_comm);
    if (step.delay_ns) next.Add("delay_ns", *step.delay_ns).Add("woken", step.woken);
    return RecordOf("switch", step).Add("prev", prev).Add("next", next);
  }

  std::string SwitchText(const SchedStep& step) const {
    const std::string waited = step.delay_ns
                                   ? fmt::format(", {} {} ago", step.woken ? "woken" : "preempted",
                                                 FormatDuration(*step.delay_ns))
                                   : "";
    return fmt::format("{} [{:03}] {:>28} {} {:<13} -> {}{}\n", Opening(step), step.cpu,
                       TaskText(step.prev, step.prev_comm), step.prev ? step.prev_state : ' ',
                       step.run_ns ? "ran " + FormatDuration(*step.run_ns) : "",
                       TaskText(step.next, step.next_comm), waited);
  }
};

class MapView : public StepView {
 public:
  using StepView::StepView;

 private:
  struct Occupant {
    SchedThreadPtr thread;
    std::string comm;
  };
  struct Mark {
    std::string letters;
    std::string comm;  // under which it was last explained
  };
  using Cpus = std::map<uint32_t, Occupant>;

  std::string Format(const SchedStep& step, bool of_target) override {
    if (step.from_cpu) return "";
    Cpus& cpus = by_host_[step.host];
    cpus[step.cpu] = {step.next, step.next_comm};
    if (step.prev_state == 'X' || step.prev_state == 'Z') marks_.erase(step.prev);
    if (!of_target) return "";
    if (!settings().json) return Line(step, cpus);
    std::vector<JsonObject> all;
    for (const auto& [cpu, one] : cpus) {
      all.push_back(WithTask(JsonObject().Add("cpu", cpu), one.thread, one.comm));
    }
    return RecordOf("cpu_map", step).Add("cpus", all).Line();
  }

  // A CPU gets its column at its first switch, and the heading is then written again.
  std::string Line(const SchedStep& step, const Cpus& cpus) {
    const std::string opening = Opening(step);
    std::string heading(opening.size(), ' '), line = opening, legend;
    for (const auto& [cpu, one] : cpus) {
      heading += fmt::format(" {:>5}", fmt::format("[{}]", cpu));
      line += fmt::format(" {:>5}", (cpu == step.cpu ? "*" : "") + MarkOf(one, legend));
    }
    const bool same = std::exchange(headings_[step.host], heading) == heading;
    return (same ? "" : heading + "\n") + line + legend + "\n";
  }

  // "A0", "B0" ... "Z0", "A1". Adds to `legend` one that is new or has a new name.
  std::string MarkOf(const Occupant& one, std::string& legend) {
    if (!one.thread) return ".";
    const auto [found, added] = marks_.try_emplace(one.thread);
    Mark& mark = found->second;
    if (added) {
      mark.letters = fmt::format("{}{}", static_cast<char>('A' + used_ % 26), used_ / 26);
      ++used_;
    }
    if (std::exchange(mark.comm, one.comm) != one.comm || added) {
      legend += fmt::format("  {} = {}", mark.letters, TaskText(one.thread, one.comm));
    }
    return mark.letters;
  }

  std::map<uint32_t, Cpus> by_host_;
  std::map<uint32_t, std::string> headings_;
  std::map<SchedThreadPtr, Mark> marks_;
  uint64_t used_ = 0;
};

}  // namespace

SchedViewOr MakeTimelineView(const SchedViewSettings& settings, const HostNames& hosts) {
  return std::make_unique<TimelineView>(settings, hosts);
}

SchedViewOr MakeMapView(const SchedViewSettings& settings, const HostNames& hosts) {
  return std::make_unique<MapView>(settings, hosts);
}

}  // namespace tracerd::tracectl

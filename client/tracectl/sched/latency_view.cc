// How long each thread waited for a CPU.

#include <utility>

#include "client/tracectl/ranking/groups.h"
#include "client/tracectl/ranking/tracepoint_analysis.h"
#include "client/tracectl/sched/views.h"

namespace tracerd::tracectl {
namespace {

struct Entry : SchedFigures {
  uint32_t host = 0;
  ThreadName name;
  bool other = false;
};

std::vector<Figure<Entry>> Figures() {
  using enum Measure;
  return {
      {"max", "max_ns", kNs, [](const Entry& e) { return e.woken.worst_ns; }},
      {"mean", "mean_ns", kNs, [](const Entry& e) { return e.woken.mean_ns(); }},
      {"total", "total_ns", kNs, [](const Entry& e) { return e.woken.total_ns; }},
      {"count", "count", kCount, [](const Entry& e) { return e.woken.count; }},
      {"preempted", "preempted_ns", kNs, [](const Entry& e) { return e.preempted.total_ns; }},
      {"run", "run_ns", kNs, [](const Entry& e) { return e.run_ns; }},
      {"switches", "switches", kCount, [](const Entry& e) { return e.switches; }},
      {"migrations", "migrations", kCount, [](const Entry& e) { return e.migrations; }},
  };
}

class LatencyView : public SchedView {
 public:
  LatencyView(Ranking<Entry> ranking, SchedViewSettings settings, const HostNames& hosts)
      : ranking_(std::move(ranking)), settings_(std::move(settings)), hosts_(hosts) {}

  void OnThreadEnd(const SchedThread& thread) override {
    Entry& entry = entries_.Find({thread.host, thread.serial}, [&] {
      return Entry{{}, thread.host, thread.name};
    });
    entry.woken.Add(thread.figures.woken);
    entry.preempted.Add(thread.figures.preempted);
    entry.run_ns += thread.figures.run_ns;
    entry.switches += thread.figures.switches;
    entry.migrations += thread.figures.migrations;
  }

  std::string TakeOutput(bool last) override {
    if (!last) return "";
    return ranking_.Format(entries_.All(), settings_.json, {"MAX-AT", "TASK"},
                           [this](const Entry& entry) { return LabelOf(entry); });
  }

  bool full() const override { return entries_.full(); }

 private:
  Label LabelOf(const Entry& entry) const {
    Label label = OtherLabel("task_latency");
    if (!entry.other) {
      const auto& [pid, tid, comm] = entry.name;
      label = {hosts_.Record("task_latency", entry.host),
               {entry.woken.count == 0 ? "-" : FormatMono(entry.woken.worst_began.mono_ns),
                hosts_.Prefix(entry.host) + FormatTask(comm, pid, tid)}};
      AddTask(comm, pid, tid, label.record);
    }
    AddWorstTime(entry.woken, settings_.quote_int64, label.record);
    label.record.Add("preemptions", entry.preempted.count)
        .Add("max_preempted_ns", entry.preempted.worst_ns);
    return label;
  }

  const Ranking<Entry> ranking_;
  const SchedViewSettings settings_;
  const HostNames& hosts_;
  Groups<std::pair<uint32_t, uint64_t>, Entry> entries_;
};

}  // namespace

SchedViewOr MakeLatencyView(const SchedViewSettings& settings, const HostNames& hosts) {
  ASSIGN_OR_RETURN(auto ranking, Ranking<Entry>::Create(Figures(), settings.rank));
  return std::make_unique<LatencyView>(std::move(ranking), settings, hosts);
}

}  // namespace tracerd::tracectl

// Time off the CPU, by the stack with which a thread left it.

#include <tuple>
#include <utility>

#include "client/tracectl/ranking/groups.h"
#include "client/tracectl/ranking/tracepoint_analysis.h"
#include "client/tracectl/sched/views.h"

namespace tracerd::tracectl {
namespace {

struct Entry {
  uint32_t host = 0;
  std::string comm;
  char state = 0;
  const client::Stack* stack = nullptr;
  Waits waits;
  bool other = false;
};

class OffCpuView : public SchedView {
 public:
  OffCpuView(Ranking<Entry> ranking, SchedViewSettings settings, const HostNames& hosts)
      : ranking_(std::move(ranking)), settings_(std::move(settings)), hosts_(hosts) {}

  void OnAbsenceEnd(const SchedThread& thread, Instant at) override {
    if (!thread.absence || thread.absence->from.NsUntil(at) < settings_.slower_than_ns) return;
    const SchedThread::Absence& absence = *thread.absence;
    const auto make = [&] {
      return Entry{thread.host, thread.name.comm, absence.state, absence.stack};
    };
    entries_.Find({thread.host, thread.name.comm, absence.state, absence.stack}, make)
        .waits.Add(absence.from, at);
  }

  std::string TakeOutput(bool last) override {
    if (!last) return "";
    return ranking_.Format(entries_.All(), settings_.json, {"STATE", "COMM"},
                           [this](const Entry& entry) { return LabelOf(entry); });
  }

  bool full() const override { return entries_.full(); }

 private:
  Label LabelOf(const Entry& entry) const {
    if (entry.other) return OtherLabel("off_cpu");
    const std::string state(1, entry.state);
    Label label{hosts_.Record("off_cpu", entry.host).Add("comm", entry.comm).Add("state", state),
                {state, hosts_.Prefix(entry.host) + entry.comm}};
    AddWorstTime(entry.waits, settings_.quote_int64, label.record);
    AddStack(entry.stack, label);
    return label;
  }

  const Ranking<Entry> ranking_;
  const SchedViewSettings settings_;
  const HostNames& hosts_;
  Groups<std::tuple<uint32_t, std::string, char, const client::Stack*>, Entry> entries_;
};

}  // namespace

SchedViewOr MakeOffCpuView(const SchedViewSettings& settings, const HostNames& hosts) {
  ASSIGN_OR_RETURN(auto ranking, Ranking<Entry>::Create(WaitFigures<Entry>(), settings.rank));
  return std::make_unique<OffCpuView>(std::move(ranking), settings, hosts);
}

}  // namespace tracerd::tracectl

#include "client/tracectl/sched/sched.h"

#include <fmt/format.h>

#include <map>
#include <utility>

#include "client/tracectl/ranking/tracepoint_analysis.h"
#include "client/tracectl/request.h"
#include "client/tracectl/sched/views.h"
#include "lib/event/tracepoint_name.h"

namespace tracerd::tracectl {
namespace {

constexpr char kSwitch[] = "sched:sched_switch";
constexpr char kWakeup[] = "sched:sched_wakeup";
constexpr char kWakeupNew[] = "sched:sched_wakeup_new";
constexpr char kMigrate[] = "sched:sched_migrate_task";
constexpr char kExit[] = "sched:sched_process_exit";

std::string Everywhere(std::string_view name) {
  return fmt::format("{}{}", name, event::kEverywhereSuffix);
}

struct ViewKind {
  std::string name;
  SchedViewOr (*make)(const SchedViewSettings&, const HostNames&);
  bool ranks = false;
  bool takes_slower_than = false;
  bool needs_stacks = false;
};

std::vector<ViewKind> ViewKinds() {
  return {{"latency", MakeLatencyView, true},
          {"timeline", MakeTimelineView, false, true},
          {"map", MakeMapView},
          {"off-cpu", MakeOffCpuView, true, true, true}};
}

class SchedAnalysis : public TracepointAnalysis {
 public:
  SchedAnalysis(Output& output, const ViewKind& kind, const SchedViewSettings& settings,
                RecordedTasks tasks)
      : TracepointAnalysis(output, settings.json),
        needs_stacks_(kind.needs_stacks),
        tasks_(std::move(tasks)),
        view_(*kind.make(settings, hosts())) {}

 private:
  // A switch is the machine's, the target's, or both where the stream has only one of the two.
  enum Role : uint8_t { kOfMachine = 1, kOfTarget = 2, kOfBoth = 3, kWoken, kMigrated, kExited };

  absl::Status CheckEvents() override {
    RETURN_IF_ERROR(Require(kSwitch, "sched"));
    return Require(kWakeup, "sched");
  }

  std::optional<Reading> ReadingOf(std::string_view name) const override {
    const auto [base, suffix] = event::SplitTracepointName(name);
    const bool everywhere = suffix == event::kEverywhereSuffix;
    if (base == kSwitch) {
      const uint8_t role = everywhere ? (Has(kSwitch) ? kOfMachine : kOfBoth)
                                      : (Has(Everywhere(base)) ? kOfTarget : kOfBoth);
      return Reading{role, {"prev_pid", "prev_comm", "prev_state", "next_pid", "next_comm"}};
    }
    if (base == kExit && !everywhere) return Reading{kExited, {"pid", "comm"}};
    if (!everywhere && Has(Everywhere(base))) return std::nullopt;
    if (base == kWakeup || base == kWakeupNew) return Reading{kWoken, {"pid", "comm"}};
    if (base == kMigrate) return Reading{kMigrated, {"pid", "comm", "orig_cpu", "dest_cpu"}};
    return std::nullopt;
  }

  void OnHit(const Hit& hit) override {
    Scheduler& scheduler = schedulers_.try_emplace(hit.host, hit.host, *view_).first->second;
    const auto number = [&](size_t field) { return static_cast<uint32_t>(hit.Number(field)); };
    const Scheduler::Named thread{number(0), hit.Text(1)};
    if (hit.role == kWoken) return scheduler.Wake(hit.event, thread);
    if (hit.role == kMigrated) return scheduler.Migrate(hit.event, thread, number(2), number(3));
    if (hit.role != kOfMachine && tasks_.Cover(hit.event.task())) {
      if (hit.role == kExited) return scheduler.TargetExits(hit.event, thread);
      saw_stack_ |= hit.event.stack() != nullptr;
      saw_target_ = true;
      scheduler.TargetLeaves(hit.event, thread, hit.Number(2),
                             needs_stacks_ ? Keep(hit.event) : nullptr);
    }
    if (hit.role == kOfMachine || hit.role == kOfBoth) {
      scheduler.Switch(hit.event, thread, hit.Number(2), {number(3), hit.Text(4)});
    }
  }

  absl::Status AfterBatch() override {
    const std::string text = view_->TakeOutput(false);
    return text.empty() ? absl::OkStatus() : output().Write(text);
  }

  absl::Status OnLoss() override {
    for (auto& [host, scheduler] : schedulers_) scheduler.Forget();
    return absl::OkStatus();
  }

  absl::Status Finish(const client::Summary& summary) override {
    uint64_t unpaired = 0;
    for (auto& [host, scheduler] : schedulers_) {
      scheduler.Finish();
      unpaired += scheduler.unpaired();
    }
    RETURN_IF_ERROR(output().Write(view_->TakeOutput(true)));
    if (needs_stacks_ && saw_target_ && !saw_stack_) {
      RETURN_IF_ERROR(WarnOfNoStacks("sched off-cpu"));
    }
    if (unpaired != 0 && summary.complete) {
      RETURN_IF_ERROR(Warn("unpaired", fmt::format("{} of the switches came without the one before "
                                                   "it, so those waits and runs are left out",
                                                   unpaired)));
    }
    return WarnOfLimits(summary, view_->full());
  }

  const bool needs_stacks_;
  const RecordedTasks tasks_;
  const std::unique_ptr<SchedView> view_;
  std::map<uint32_t, Scheduler> schedulers_;
  bool saw_target_ = false;
  bool saw_stack_ = false;
};

bool IsNarrowed(const Invocation& invocation, const StreamSettings& settings) {
  const client::Target& target = settings.subscription.target;
  return !target.pids.empty() || !target.tids.empty() || NamesCgroups(target) ||
         !target.users.empty() || !target.cpus.empty() ||
         (!invocation.command.empty() && invocation.hosts.empty() && TracesCommand(settings));
}

absl::StatusOr<ViewKind> ChooseView(const Invocation& invocation, const SchedSettings& settings) {
  const std::vector<ViewKind> kinds = ViewKinds();
  size_t index = 0;
  if (!invocation.words.empty()) {
    const auto names = Map(kinds, [](const ViewKind& one) { return one.name; });
    ASSIGN_OR_RETURN(index, ParseChoice(invocation.words[0], names));
  }
  if (!kinds[index].ranks && (!settings.rank.sort.empty() || settings.rank.limit)) {
    return InvalidArgument("USAGE",
                           "--sort and --limit are for 'sched latency' and 'sched off-cpu'");
  }
  if (!kinds[index].takes_slower_than && settings.slower_than) {
    return InvalidArgument("USAGE", "--slower-than is for 'sched timeline' and 'sched off-cpu'");
  }
  return kinds[index];
}

}  // namespace

absl::StatusOr<int> RunSched(const Invocation& invocation, SchedSettings& settings) {
  ASSIGN_OR_RETURN(const ViewKind kind, ChooseView(invocation, settings));
  client::Subscription& wanted = settings.stream.subscription;
  const SchedViewSettings view{
      .json = invocation.json,
      .quote_int64 = settings.stream.quote_int64,
      .rank = settings.rank,
      .slower_than_ns =
          static_cast<uint64_t>(settings.slower_than.value_or(std::chrono::nanoseconds()).count()),
      .cpus = wanted.target.cpus};
  const HostNames no_hosts;
  RETURN_IF_ERROR(kind.make(view, no_hosts).status());  // refuses a bad key before any trace

  wanted.events = {Everywhere(kSwitch), Everywhere(kWakeup), Everywhere(kWakeupNew),
                   Everywhere(kMigrate)};
  if (kind.needs_stacks || IsNarrowed(invocation, settings.stream)) {
    wanted.events.emplace_back(kSwitch);
    wanted.events.push_back(fmt::format("{}{}", kExit, event::kNoStackSuffix));
  }
  if (kind.needs_stacks) wanted.stack = client::StackMode::kWhole;
  ExplainMissingTracepoints(settings.stream,
                            "sched needs a kernel built with CONFIG_EVENT_TRACING");
  const RecordedTasks tasks(settings.stream.playback);
  return RunStream(invocation, settings.stream, Needs::kAnyDaemon, [&](Output& output) {
    return std::make_unique<SchedAnalysis>(output, kind, view, tasks);
  });
}

}  // namespace tracerd::tracectl

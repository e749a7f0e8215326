#include "daemon/subscriptions/flow.h"

#include <algorithm>
#include <set>

#include "daemon/subscriptions/stack_plan.h"
#include "daemon/subscriptions/system_calls.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

namespace tracerd::subscriptions {
namespace {

constexpr uint64_t kRetryNs = kNsPerSecond;

// A container's first process enters its root some time after its cgroup was made, so for a while
// the roots are looked at more often.
constexpr uint64_t kSurveyNs = 500 * kNsPerMs;
constexpr uint64_t kEagerSurveyNs = 20 * kNsPerMs;
constexpr uint64_t kEagerForNs = 2 * kNsPerSecond;

uint64_t MissesOf(const std::vector<std::string>& kprobes, const KprobeMisses& misses) {
  uint64_t total = 0;
  for (const std::string& name : kprobes) {
    if (const auto found = misses.find(name); found != misses.end()) total += found->second;
  }
  return total;
}

bool ShowsKernelSymbols(const v1::Schema& schema) {
  return std::ranges::any_of(event::Flatten(schema.fields()), [](const event::Leaf& leaf) {
    return leaf.type->display() == v1::DISPLAY_KERNEL_SYMBOL;
  });
}

bool IsCurrent(const Unit& unit, const std::vector<Event>& events) {
  return unit.build == nullptr || std::ranges::any_of(events, [&](const Event& event) {
           return std::ranges::any_of(event.Places(), [&](const auto& place) {
             return place->family->current() == unit.build;
           });
         });
}

// The widest target of any of its events.
capture::Target ReachOf(const Settings& settings) {
  return std::ranges::any_of(settings.events, &Event::IsEverywhere) ? capture::Target()
                                                                    : settings.target;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Flow>> Flow::Open(Settings settings, SourcePool& pool) {
  auto flow = std::make_shared<Flow>(std::move(settings), pool);
  Change change;
  RETURN_IF_ERROR(flow->Prepare(change));
  flow->Commit(change);
  flow->open_ = true;
  // Whatever is armed later finds the command running.
  flow->settings_.target.start_at_exec = false;
  return flow;
}

Flow::Flow(Settings settings, SourcePool& pool)
    : settings_(std::move(settings)),
      pool_(pool),
      feed_(settings_.count, MaxBatchBytes(settings_)),
      generation_(pool.GenerationOf(ReachOf(settings_))),
      checked_wall_ns_(WallNs()) {
  feed_.SetNamer(pool.NamerFor(settings_.target.viewer));
  for (const Event& event : settings_.events) expenses_[event.name] = std::make_shared<Expense>();
  pool_.engine().RunSoon([this] { pool_.engine().Add(feed_); });
}

Flow::~Flow() {
  pool_.engine().RunSoon([this] {
    for (const auto& [unit, link] : links_) link.source->Disconnect(feed_);
    pool_.engine().Remove(feed_);
  });
}

bool Flow::filters_in_kernel() const {
  return std::ranges::any_of(links_, [](const auto& one) { return one.second.filters_in_kernel; });
}

bool Flow::has_kprobes() const {
  return missed_by_gone_ != 0 ||
         std::ranges::any_of(links_, [](const auto& one) { return !one.second.kprobes.empty(); });
}

uint64_t Flow::Missed(const KprobeMisses& misses) const {
  uint64_t total = missed_by_gone_;
  for (const auto& [unit, link] : links_) {
    total += std::max(MissesOf(link.kprobes, misses), link.missed_before) - link.missed_before;
  }
  return total;
}

// They are kept while sources come and go, since /proc could not tell them all again.
absl::StatusOr<std::shared_ptr<pipeline::MappingWatch>> Flow::MappingsFor(
    const PlannedUnit& planned) {
  const std::optional<pipeline::StackPlan>& plan = planned.plan.stack_plan;
  if (!plan) return nullptr;
  std::shared_ptr<pipeline::MappingWatch>& mappings = mappings_[plan->with_data];
  if (mappings == nullptr) {
    ASSIGN_OR_RETURN(mappings, pool_.MappingsFor(settings_.target, plan->with_data));
  }
  return mappings;
}

absl::Status Flow::Arm(const Unit& unit, Change& change) {
  std::vector<Output> outputs;
  std::optional<filter::Term> pushed;
  for (v1::Schema& schema : SchemasOf(unit)) {
    if (symbols_ == nullptr && ShowsKernelSymbols(schema)) symbols_ = pool_.KernelSymbols();
    Output& output = outputs.emplace_back(Output{std::move(schema)});
    if (!settings_.filter) continue;
    filter::Binding binding = filter::BindFilter(*settings_.filter, output.schema.fields());
    if (open_ && settings_.events.size() == 1 && !binding.problems.empty()) {
      change.reports.push_back(MakeNotice("filter_mismatch", output.schema.probe(),
                                          MessageOf(binding.problems.begin()->second)));
    }
    // The kernel's count of what it rejects can be neither cut at an event nor split by user.
    if (unit.names.size() == 1 && settings_.count == 0 && settings_.target.uids.empty()) {
      pushed = binding.root;
    }
    output.filter.emplace(std::move(binding.root));
  }
  ASSIGN_OR_RETURN(PlannedUnit planned, IsSystemCalls(unit)
                                            ? PlanSystemCalls(pool_.kernel())
                                            : PlanUnit(unit, pushed ? &*pushed : nullptr));
  PlanStacks(unit, settings_.stack, planned);
  Link link{.kprobes = std::move(planned.kprobes)};
  for (const pipeline::Channel& channel : planned.plan.channels) {
    link.filters_in_kernel |= !channel.kernel_filter.empty();
  }
  if (!link.kprobes.empty()) {
    link.missed_before = MissesOf(link.kprobes, pool_.kernel().tracefs.KprobeMisses());
  }
  if (watch_ == nullptr) {
    ASSIGN_OR_RETURN(watch_, pool_.WatchFor(settings_.target, settings_.details));
  }
  const bool everywhere = unit.tracepoint != nullptr && unit.tracepoint->everywhere;
  const capture::Target target = everywhere ? capture::Target{.with_own = true} : settings_.target;
  ASSIGN_OR_RETURN(const auto watch,
                   everywhere ? pool_.WatchFor(target, settings_.details) : watch_);
  ASSIGN_OR_RETURN(const auto mappings, MappingsFor(planned));
  ASSIGN_OR_RETURN(link.source, pool_.SourceFor(std::move(planned.plan), target, watch, mappings));
  std::vector<std::shared_ptr<Expense>> expenses;
  for (const std::string& name : unit.names) expenses.push_back(expenses_.at(name));
  link.gauge.emplace(*link.source, std::move(planned.prices), link.filters_in_kernel,
                     std::move(expenses));
  change.come.emplace_back(link.source.get(), std::move(outputs));
  links_.emplace(unit, std::move(link));
  return absl::OkStatus();
}

// Once the flow is open, a failure becomes a gap.
absl::Status Flow::Prepare(Change& change) {
  for (Event& event : settings_.events) {
    event.paused = expenses_.at(event.name)->spender.paused;
    event.alone |= event.paused;
  }
  const std::vector<Unit> units = UnitsOf(settings_.events);
  const std::set<Unit> wanted(units.begin(), units.end());
  for (auto link = links_.begin(); link != links_.end();) {
    if (wanted.contains(link->first)) {
      ++link;
    } else {
      change.gone.push_back(std::move(links_.extract(link++).mapped()));
    }
  }
  retry_ns_ = UINT64_MAX;
  for (const Unit& unit : units) {
    if (links_.contains(unit)) continue;
    const absl::Status status = Arm(unit, change);
    if (status.ok()) continue;
    const bool passing = ReasonOf(status) == "FILE_CHANGING";
    if (!open_ && !passing) return WithContext(status, "cannot arm " + Quoted(unit.names[0]));
    retry_ns_ = std::min(retry_ns_, MonotonicNs() + (passing ? 0 : kRetryNs));
    if (passing && !IsCurrent(unit, settings_.events)) continue;
    for (const std::string& name : unit.names) change.failures[name] = status;
  }
  return absl::OkStatus();
}

void Flow::Commit(Change& change) {
  const uint64_t instant_ns = MonotonicNs();
  const int64_t wall_ns = WallNs();
  for (const Event& event : settings_.events) {
    reporter_.Update(event, change.failures[event.name], wall_ns, change.reports);
    if (event.probe && event.probe->removed) expenses_.erase(event.name);
  }
  std::erase_if(settings_.events, [](const Event& one) { return one.probe && one.probe->removed; });
  if (change.gone.empty() && change.come.empty() && change.reports.empty()) return;
  if (!open_) return pool_.engine().RunSoon([&] { Apply(change); });  // nobody listens yet
  pool_.engine().RunAt(instant_ns, [&] { Apply(change); });
  for (const Link& link : change.gone) {
    if (link.kprobes.empty()) continue;
    const uint64_t missed = MissesOf(link.kprobes, pool_.kernel().tracefs.KprobeMisses());
    missed_by_gone_ += std::max(missed, link.missed_before) - link.missed_before;
  }
}

void Flow::Apply(Change& change) {
  feed_.SetKernelSymbols(symbols_);
  for (const Link& link : change.gone) {
    pipeline::Engine::Settle(*link.source);
    link.source->Disconnect(feed_);
  }
  for (auto& [source, outputs] : change.come) {
    std::vector<uint32_t> handles;
    for (Output& output : outputs) {
      handles.push_back(feed_.AddOutput(std::move(output.schema), std::move(output.filter)));
    }
    pipeline::Engine::Settle(*source);  // what it has counted so far is not ours
    source->Connect(feed_, std::move(handles));
  }
  for (v1::SubscribeResponse& report : change.reports) feed_.Announce(std::move(report));
}

const Flow::Expenses& Flow::ReadExpenses() {
  for (auto& [unit, link] : links_) {
    link.gauge->Read(1.0 / static_cast<double>(link.source.use_count()));
  }
  return expenses_;
}

Bucket& Flow::BucketOf(double share) {
  if (!bucket_ || bucket_->share() != share) bucket_.emplace(share);
  return *bucket_;
}

void Flow::Reconcile() {
  const auto replaced = [](const Event& event) {
    return !event.copies.empty() && event.copies[0]->family->spec() != event.probe->family->spec();
  };
  if (std::ranges::any_of(settings_.events, replaced)) {
    settings_.roots->Update(settings_.events, settings_.target);
  }
  Change change;
  Prepare(change).IgnoreError();
  Commit(change);
}

// Returns whether there is a new one. A cgroup that has only gone leaves nothing to miss.
bool Flow::MatchCgroups(const kernel::CgroupTree& tree) {
  capture::Target& target = settings_.target;
  if (!target.by_cgroup() || std::exchange(tree_version_, tree.version()) == tree.version()) {
    return false;
  }
  const auto before = std::exchange(target.cgroups, tree.Match(target.patterns));
  if (before == target.cgroups) return false;
  survey_due_ns_ = 0;
  if (std::ranges::includes(before, target.cgroups)) return false;
  new_cgroup_ns_ = MonotonicNs();
  return true;
}

bool Flow::Tick(const kernel::CgroupTree& tree) {
  const int64_t since_wall_ns = std::exchange(checked_wall_ns_, WallNs());
  const uint64_t before = std::exchange(generation_, pool_.GenerationOf(ReachOf(settings_)));
  const bool new_cgroup = MatchCgroups(tree);
  const bool eager = new_cgroup_ns_ != 0 && MonotonicNs() < new_cgroup_ns_ + kEagerForNs;
  bool moved = false;
  if (settings_.roots != nullptr && MonotonicNs() >= survey_due_ns_) {
    moved = settings_.roots->Update(settings_.events, settings_.target);
    survey_due_ns_ = MonotonicNs() + (eager ? kEagerSurveyNs : kSurveyNs);
  }
  if (before == generation_ && !new_cgroup) {
    if (moved || MonotonicNs() >= retry_ns_) Reconcile();
    return eager;
  }
  Change change;
  for (const Event& event : settings_.events) {
    reporter_.OpenGap(event, since_wall_ns, new_cgroup ? "cgroup_created" : "cpu_online",
                      change.reports);
  }
  for (auto& [unit, link] : std::exchange(links_, {})) change.gone.push_back(std::move(link));
  watch_ = nullptr;
  mappings_.clear();
  Prepare(change).IgnoreError();
  Commit(change);
  return eager;
}

void Flow::Settle() {
  for (const auto& [unit, link] : links_) pipeline::Engine::Settle(*link.source);
}

void Flow::Flush() {
  if (filters_in_kernel()) Settle();  // nothing else tells of the hits that the kernel drops
  feed_.Flush();
}

void Flow::Attach(pipeline::Outlet& outlet) {
  Settle();
  feed_.Attach(outlet);
  for (v1::SubscribeResponse& report : reporter_.OpenMatters()) {
    outlet.Send(std::make_shared<v1::SubscribeResponse>(std::move(report)));
  }
}

void Flow::Detach(pipeline::Outlet& outlet) {
  Settle();
  feed_.Detach(outlet);
}

}  // namespace tracerd::subscriptions

#include "daemon/subscriptions/stack_plan.h"

#include <algorithm>
#include <memory>
#include <set>
#include <string>

#include "lib/plan/site_role.h"

namespace tracerd::subscriptions {
namespace {

// The kernel also hands these to the events of the task that they are about.
bool ReachesOtherTask(const std::string& name) {
  return name.starts_with("sched:sched_wak") || name.starts_with("sched:sched_stat_");
}

void AddProbes(const Unit& unit, const PlannedUnit& planned, pipeline::StackPlan& plan) {
  const auto& events = planned.registration->events;
  std::set<std::string> places;
  for (size_t i = 0; i < events.size(); ++i) {
    const tracefs::EventLayout& layout = events[i].layout;
    plan.channels[i].retprobe = layout.retprobe;
    for (const tracefs::SiteDefinition& site : layout.sites) {
      if (layout.retprobe && !layout.kernel)
        places.insert(site.text.substr(0, site.text.find(' ')));
    }
  }
  plan.uretprobe_places.assign(places.begin(), places.end());
  if (unit.build->in_kernel() || events.empty()) return;
  const std::string& first = events[0].layout.sites[0].text;  // "PATH:OFFSET ..."
  plan.probed_file =
      std::make_shared<UniqueFd>(kernel::LookUp(nullptr, first.substr(0, first.find(':'))));
  for (const internal::ResolvedProbe* probe : unit.build->Select(unit.subset)) {
    auto lines = std::make_shared<stacks::SiteLines>();
    for (const v1::Site& site : probe->info().sites()) {
      lines->try_emplace(site.file_offset(), site.line());
    }
    plan.lines.push_back(std::move(lines));
  }
}

}  // namespace

void PlanStacks(const Unit& unit, stacks::Options options, PlannedUnit& planned) {
  const bool is_sample = unit.sampler != nullptr;
  if (unit.tracepoint != nullptr && unit.tracepoint->stackless) return;
  if (is_sample && !options.whole()) options.mode = v1::STACK_MODE_LEAF;
  if (options.mode == v1::STACK_MODE_UNSPECIFIED) return;
  pipeline::StackPlan& plan = planned.plan.stack_plan.emplace(pipeline::StackPlan{options});
  plan.with_data = is_sample && unit.sampler->fields().rbegin()->name() == "mapped_offset";
  // A sample has its innermost frame anyway, and for another hit that is a second small record.
  const double cost = options.whole()
                          ? std::max(1.0, 1.0 * options.bytes / stacks::kDefaultStackBytes)
                      : is_sample ? 0
                                  : 0.5;
  for (size_t i = 0; i < planned.plan.channels.size(); ++i) {
    const bool wanted = tracerd::plan::MakesEvents(planned.plan.channels[i].role);
    plan.channels.push_back(
        {.wanted = wanted, .reaches_other_task = ReachesOtherTask(unit.names[0])});
    for (Price& price : planned.prices[i]) price.stacks = wanted ? cost : 0;
  }
  if (unit.build != nullptr) AddProbes(unit, planned, plan);
}

}  // namespace tracerd::subscriptions

#include "daemon/subscriptions/unit.h"

#include <algorithm>
#include <map>

#include "daemon/kernel/procfs.h"
#include "daemon/pipeline/kernel_filter.h"

namespace tracerd::subscriptions {
namespace {

using pipeline::Decoder;

absl::Status AddChannel(pipeline::Channel channel, const filter::Term* filter,
                        std::vector<Price> prices, PlannedUnit& planned) {
  static const bool tids_are_global = kernel::InInitialPidNamespace();
  ASSIGN_OR_RETURN(channel.decoders[0], channel.make_decoder());
  if (filter != nullptr) {
    channel.kernel_filter = pipeline::KernelFilter(
        *filter, tids_are_global,
        [&](std::string_view path) { return channel.decoders[0]->DirectField(path); });
  }
  channel.usage = std::vector<pipeline::Usage>(prices.size() + 1);
  planned.prices.push_back(std::move(prices));
  planned.plan.channels.push_back(std::move(channel));
  return absl::OkStatus();
}

absl::StatusOr<PlannedUnit> PlanTracepoint(const Unit& unit, const filter::Term* filter) {
  // These add a duration to a counter for each hit, so what a filter rejects could not be counted.
  if (unit.names[0].starts_with("sched:sched_stat_")) filter = nullptr;
  const auto make_decoder = [tracepoint = unit.tracepoint] {
    return std::make_unique<Decoder>(tracefs::TracepointDecoder(tracepoint->format));
  };
  PlannedUnit planned;
  RETURN_IF_ERROR(AddChannel({.event_id = unit.tracepoint->format.id, .make_decoder = make_decoder},
                             filter, {Price()}, planned));
  return planned;
}

// A breakpoint raises the same exception as a single step, and an interrupt costs about a trap.
PlannedUnit PlanSampler(const std::shared_ptr<const counters::Sampler>& sampler) {
  const counters::Counter& counter = sampler->counter();
  Price price;
  if (counter.IsClock() || counter.InHardware()) price.trap = capture::kEmulatedUprobe;
  if (counter.kind == v1::EVENT_KIND_BREAKPOINT) price.trap = capture::kSteppedUprobe;
  PlannedUnit planned{.prices = {{price}}};
  planned.plan.channels.push_back({.usage = std::vector<pipeline::Usage>(2),
                                   .sampler = sampler,
                                   .cells = std::vector<event::Cell>(sampler->cell_count())});
  return planned;
}

// A probe pays for each of its records what its costliest site in the event takes.
std::vector<Price> PricesOf(const tracefs::EventLayout& layout,
                            const std::vector<const internal::ResolvedProbe*>& probes) {
  const capture::Effort in_kernel = layout.retprobe ? capture::kKretprobe : capture::kKprobe;
  std::vector<Price> prices(probes.size(),
                            {.trap = layout.kernel ? in_kernel : capture::kEmulatedUprobe,
                             .uretprobe = layout.retprobe && !layout.kernel,
                             .is_event = pipeline::CostsAnEvent(layout.role)});
  for (const tracefs::SiteDefinition& site : layout.sites) {
    const internal::ResolvedProbe& probe = *probes[site.probe];
    const auto is_cheap_here = [&](const v1::Site& shown) {
      return shown.cheap() && shown.file_offset() == probe.sites(site.site).file_offset();
    };
    if (!layout.kernel && std::ranges::none_of(probe.info().sites(), is_cheap_here)) {
      prices[site.probe].trap = capture::kSteppedUprobe;
    }
  }
  return prices;
}

pipeline::CallTable CallTableFor(const internal::ResolvedProbe& probe) {
  std::vector<internal::FieldOrigin> origins;
  for (const event::Leaf& leaf : event::Flatten(probe.info().fields())) {
    origins.push_back(leaf.field < probe.origins_size() ? probe.origins(leaf.field)
                                                        : internal::FIELD_ORIGIN_SITE);
  }
  return pipeline::CallTable(std::move(origins));
}

}  // namespace

std::vector<Unit> UnitsOf(const std::vector<Event>& events) {
  std::vector<Unit> units;
  // By build, and by the name of an event that is to be alone.
  std::map<std::pair<std::shared_ptr<probes::Build>, std::string>, std::map<uint32_t, std::string>>
      members;
  for (const Event& event : events) {
    if (event.paused) continue;
    if (event.probe == nullptr) {
      units.push_back(
          {.tracepoint = event.tracepoint, .names = {event.name}, .sampler = event.sampler});
      continue;
    }
    if (event.probe->removed) continue;
    std::vector<const probes::Build*> covered;
    for (const auto& place : event.Places()) {
      for (const auto& build : place->family->Builds()) {
        const auto index = place->IndexIn(*build);
        const auto same = [&](const probes::Build* other) { return other->SharesCodeWith(*build); };
        if (!index || std::ranges::any_of(covered, same)) continue;
        covered.push_back(build.get());
        members[{build, event.alone ? event.name : ""}][*index] = event.name;
      }
    }
  }
  for (const auto& [key, names] : members) {
    Unit& unit = units.emplace_back(Unit{.build = key.first});
    for (const auto& [index, name] : names) {
      unit.subset.push_back(index);
      unit.names.push_back(name);
    }
  }
  // Of the probes on one instruction, the kernel runs first the one that was armed last.
  std::ranges::stable_sort(units, {}, [](const Unit& unit) {
    return unit.build != nullptr ? unit.build->probes()[unit.subset[0]].precedence() : 0;
  });
  return units;
}

std::vector<v1::Schema> SchemasOf(const Unit& unit) {
  std::vector<v1::Schema> schemas(unit.names.size());
  for (size_t i = 0; i < schemas.size(); ++i) {
    schemas[i].set_probe(unit.names[i]);
    if (unit.build == nullptr) {
      *schemas[i].mutable_fields() =
          unit.sampler ? unit.sampler->fields() : unit.tracepoint->fields;
      continue;
    }
    const internal::ResolvedProbe& probe = unit.build->probes()[unit.subset[i]];
    *schemas[i].mutable_fields() = probe.info().fields();
    schemas[i].set_function(probe.function());
    schemas[i].set_call_role(probe.call_role());
  }
  return schemas;
}

absl::StatusOr<PlannedUnit> PlanUnit(const Unit& unit, const filter::Term* filter) {
  if (unit.tracepoint != nullptr) return PlanTracepoint(unit, filter);
  if (unit.sampler != nullptr) return PlanSampler(unit.sampler);

  ASSIGN_OR_RETURN(const probes::Arming arming, unit.build->Arm(unit.subset));
  const std::vector<const internal::ResolvedProbe*> probes = unit.build->Select(unit.subset);
  PlannedUnit planned;
  planned.registration = arming.registration;
  planned.plan.user_space = !unit.build->in_kernel();
  planned.plan.definitions = std::make_shared<probes::Arming>(arming);
  const auto is_hit = [](const probes::Registration::Event& event) {
    return event.layout.role == internal::SITE_ROLE_HIT;
  };
  if (!std::ranges::all_of(arming.registration->events, is_hit)) {
    filter = nullptr;  // pairing has to see every record
    for (const auto* probe : probes) planned.plan.calls.push_back(CallTableFor(*probe));
  }
  for (const probes::Registration::Event& event : arming.registration->events) {
    // The plan holds the registration, and this holds the build that has the probes.
    const auto make_decoder = [&event, probes,
                               build = unit.build]() -> absl::StatusOr<std::unique_ptr<Decoder>> {
      ASSIGN_OR_RETURN(
          tracefs::ProbeDecoder decoder,
          tracefs::ProbeDecoder::Create(event.layout, probes, event.definition->format()));
      return std::make_unique<Decoder>(std::move(decoder));
    };
    RETURN_IF_ERROR(AddChannel({.event_id = event.definition->format().id,
                                .role = event.layout.role,
                                .make_decoder = make_decoder},
                               filter, PricesOf(event.layout, probes), planned));
    if (event.layout.kernel) planned.kprobes.push_back(event.definition->name());
  }
  return planned;
}

}  // namespace tracerd::subscriptions

#include "daemon/subscriptions/unit.h"

#include <algorithm>
#include <map>

#include "daemon/kernel/procfs.h"
#include "daemon/pipeline/kernel_filter.h"

namespace tracerd::subscriptions {
namespace {

using pipeline::Decoder;

absl::Status AddChannel(pipeline::Channel channel, const filter::Term* filter,
                        PlannedUnit& planned) {
  static const bool tids_are_global = kernel::InInitialPidNamespace();
  ASSIGN_OR_RETURN(channel.decoders[0], channel.make_decoder());
  if (filter != nullptr) {
    channel.kernel_filter = pipeline::KernelFilter(
        *filter, tids_are_global,
        [&](std::string_view path) { return channel.decoders[0]->DirectField(path); });
  }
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
                             filter, planned));
  return planned;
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
  std::map<std::shared_ptr<probes::Build>, std::map<uint32_t, std::string>> members;
  for (const Event& event : events) {
    if (event.tracepoint != nullptr) {
      units.push_back({.tracepoint = event.tracepoint, .names = {event.name}});
      continue;
    }
    if (event.probe->removed) continue;
    for (const auto& build : event.probe->family->Builds()) {
      if (const auto index = event.probe->IndexIn(*build)) members[build][*index] = event.name;
    }
  }
  for (const auto& [build, names] : members) {
    Unit& unit = units.emplace_back(Unit{.build = build});
    for (const auto& [index, name] : names) {
      unit.subset.push_back(index);
      unit.names.push_back(name);
    }
  }
  return units;
}

std::vector<v1::Schema> SchemasOf(const Unit& unit) {
  std::vector<v1::Schema> schemas(unit.names.size());
  for (size_t i = 0; i < schemas.size(); ++i) {
    schemas[i].set_probe(unit.names[i]);
    if (unit.tracepoint != nullptr) {
      *schemas[i].mutable_fields() = unit.tracepoint->fields;
      continue;
    }
    const internal::ResolvedProbe& probe = unit.build->probes()[unit.subset[i]];
    *schemas[i].mutable_fields() = probe.info().fields();
    schemas[i].set_function(probe.function());
  }
  return schemas;
}

absl::StatusOr<PlannedUnit> PlanUnit(const Unit& unit, const filter::Term* filter) {
  if (unit.tracepoint != nullptr) return PlanTracepoint(unit, filter);

  ASSIGN_OR_RETURN(const probes::Arming arming, unit.build->Arm(unit.subset));
  const std::vector<const internal::ResolvedProbe*> probes = unit.build->Select(unit.subset);
  PlannedUnit planned;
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
                               filter, planned));
    if (event.layout.kernel) planned.kprobes.push_back(event.definition->name());
  }
  return planned;
}

}  // namespace tracerd::subscriptions

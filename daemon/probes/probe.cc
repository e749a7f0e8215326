#include "daemon/probes/probe.h"

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/event/timestamp.h"

namespace tracerd::probes {
namespace {

// What the spec alone says about the probe that it will make.
Probe Foresee(const std::shared_ptr<Family>& family) {
  const spec::Probe parsed = spec::ParseProbe(family->spec()).value_or(spec::Probe());
  Probe probe{.name = parsed.name, .family = family, .explicit_name = !parsed.name.empty()};
  if (!probe.explicit_name) {
    probe.placeholder = !HasFixedName(family->spec());
    probe.name = probe.placeholder ? ToUtf8(spec::Spell(parsed.place))
                                   : spec::DefaultName(parsed.place, parsed.place.function);
  }
  const std::string file = family->LastingScope().file();
  const bool at_return = parsed.place.kind == spec::Place::Kind::kReturn;
  probe.first.set_name(probe.name);
  probe.first.set_file(ToUtf8(file));
  probe.first.set_kind(file.empty() ? at_return ? v1::EVENT_KIND_KRETPROBE : v1::EVENT_KIND_KPROBE
                       : at_return  ? v1::EVENT_KIND_URETPROBE
                                    : v1::EVENT_KIND_UPROBE);
  return probe;
}

}  // namespace

std::optional<uint32_t> Probe::IndexIn(const Build& build) const {
  const std::vector<internal::ResolvedProbe>& all = build.probes();
  // A default name can hold a line number, which moves with the source.
  if (family->single() && all.size() == 1) return 0;
  for (uint32_t index = 0; index < all.size(); ++index) {
    if (all[index].info().name() == first.name()) return index;
  }
  return std::nullopt;
}

std::string Probe::Problem() const {
  if (family->current() == nullptr) return family->problem();
  if (IndexIn(*family->current())) return "";
  return Quoted(family->spec()) + " no longer matches its function";
}

v1::Probe Probe::Describe() const {
  const Build* build = family->current().get();
  const std::optional<uint32_t> index = build != nullptr ? IndexIn(*build) : std::nullopt;
  v1::Probe info = index ? build->probes()[*index].info() : first;
  info.set_name(name);
  info.set_spec(family->spec());
  info.set_creator(first.creator());
  info.set_owner(first.owner());
  *info.mutable_create_time() = first.create_time();
  info.set_lifetime(terms.lifetime);
  if (terms.expire_wall_ns) *info.mutable_expire_time() = event::ToTimestamp(*terms.expire_wall_ns);
  info.set_declared_in(ToUtf8(terms.declared_in));
  info.set_stream_count(stream_count);
  info.set_state(stream_count == 0 ? v1::PROBE_STATE_IDLE : v1::PROBE_STATE_ARMED);
  if (!index) {
    const std::string problem = Problem();
    info.set_state(family->waiting() ? v1::PROBE_STATE_WAITING : v1::PROBE_STATE_STALE);
    info.set_state_reason(problem.empty() ? "it is being resolved" : ToUtf8(problem));
    info.clear_sites();
  }
  return info;
}

std::optional<std::string> Probe::NameFor(const Caller& caller) const {
  if (space != caller.space()) return caller.admin() ? std::optional(name) : std::nullopt;
  if (!caller.SeesProbe(name, first.owner(), family->rights().any_target)) return std::nullopt;
  return name.substr(space.size());
}

bool HasFixedName(const std::string& spec) {
  const absl::StatusOr<spec::Probe> parsed = spec::ParseProbe(spec);
  return parsed.ok() && (!parsed->name.empty() || IsIdentifier(parsed->place.function));
}

Probes MakeProbes(const std::shared_ptr<Family>& family, const Caller& caller) {
  Probes probes;
  const auto add = [&](Probe probe) {
    probe.first.set_creator(ToUtf8(caller.user));
    probe.first.set_owner(caller.owner());
    *probe.first.mutable_create_time() = event::ToTimestamp(WallNs());
    probes.push_back(std::make_shared<Probe>(std::move(probe)));
  };
  if (family->current() == nullptr) {
    add(Foresee(family));
    return probes;
  }
  for (const internal::ResolvedProbe& resolved : family->current()->probes()) {
    add({resolved.info().name(), family, resolved.info(), resolved.explicit_name()});
  }
  return probes;
}

}  // namespace tracerd::probes

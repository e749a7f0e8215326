#include "daemon/probes/probe.h"

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/event/timestamp.h"

namespace tracerd::probes {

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
  *info.mutable_create_time() = first.create_time();
  info.set_stream_count(stream_count);
  info.set_state(stream_count == 0 ? v1::PROBE_STATE_IDLE : v1::PROBE_STATE_ARMED);
  if (!index) {
    const std::string problem = Problem();
    info.set_state(v1::PROBE_STATE_STALE);
    info.set_state_reason(problem.empty() ? "the file has just changed" : ToUtf8(problem));
    info.clear_sites();
  }
  return info;
}

std::vector<std::shared_ptr<Probe>> MakeProbes(const std::shared_ptr<Family>& family,
                                               const std::string& creator) {
  std::vector<std::shared_ptr<Probe>> probes;
  for (const internal::ResolvedProbe& resolved : family->current()->probes()) {
    Probe probe{resolved.info().name(), family, resolved.info(), resolved.explicit_name()};
    probe.first.set_creator(ToUtf8(creator));
    *probe.first.mutable_create_time() = event::ToTimestamp(WallNs());
    probes.push_back(std::make_shared<Probe>(std::move(probe)));
  }
  return probes;
}

}  // namespace tracerd::probes

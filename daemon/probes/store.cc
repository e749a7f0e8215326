#include "daemon/probes/store.h"

#include <map>

#include "lib/base/text.h"
#include "lib/event/timestamp.h"

namespace tracerd::probes {

internal::ProbesFile ToStored(const Probes& probes) {
  internal::ProbesFile file;
  std::map<const Family*, internal::StoredSpec*> specs;
  for (const auto& probe : probes) {
    if (probe->terms.lifetime != v1::LIFETIME_PERSISTENT) continue;
    internal::StoredSpec*& spec = specs[probe->family.get()];
    if (spec == nullptr) {
      spec = file.add_specs();
      spec->set_spec(probe->family->spec());
      const resolver::Rights& rights = probe->family->rights();
      spec->set_only_some_units(!rights.any_target);
      spec->set_limited(!rights.admin);
      spec->mutable_paths()->Add(rights.paths.begin(), rights.paths.end());
      *spec->mutable_scope() = probe->family->LastingScope();
    }
    v1::Probe& stored = *spec->add_probes();
    if (!probe->placeholder) stored.set_name(probe->name);
    stored.set_kind(probe->first.kind());
    stored.set_file(probe->first.file());
    stored.set_owner(probe->first.owner());
    stored.set_creator(probe->first.creator());
    *stored.mutable_create_time() = probe->first.create_time();
    if (const auto expiry = probe->terms.expire_wall_ns) {
      *stored.mutable_expire_time() = event::ToTimestamp(*expiry);
    }
  }
  return file;
}

absl::StatusOr<Probes> LoadStored(const state::StateDir& state) {
  internal::ProbesFile file;
  RETURN_IF_ERROR(state.Load(kProbesFile, file));
  Probes probes;
  for (const internal::StoredSpec& spec : file.specs()) {
    const auto family =
        Family::CreateWaiting(spec.spec(), spec.scope(),
                              {.admin = !spec.limited(),
                               .any_target = !spec.only_some_units(),
                               .paths = {spec.paths().begin(), spec.paths().end()}});
    if (!family.ok()) return WithContext(family.status(), state.path() + "/" + kProbesFile);
    const Probe foreseen = *MakeProbes(*family, {})[0];
    for (const v1::Probe& stored : spec.probes()) {
      Probe& probe = *probes.emplace_back(std::make_shared<Probe>(foreseen));
      probe.placeholder = stored.name().empty();
      if (!probe.placeholder) probe.name = stored.name();
      probe.first = stored;
      probe.first.clear_expire_time();
      probe.terms.lifetime = v1::LIFETIME_PERSISTENT;
      if (stored.has_expire_time()) {
        probe.terms.expire_wall_ns = event::ToWallNs(stored.expire_time());
      }
    }
  }
  return probes;
}

}  // namespace tracerd::probes

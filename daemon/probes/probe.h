// A named probe: one member of a family.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/probes/caller.h"
#include "daemon/probes/family.h"

namespace tracerd::probes {

// How long a probe lasts.
struct Terms {
  v1::Lifetime lifetime = v1::LIFETIME_TRANSIENT;
  std::optional<int64_t> expire_wall_ns;
  std::string declared_in;

  bool operator==(const Terms&) const = default;
};

// Guarded by the registry's lock once it is shared. Streams hold on to it while it is replaced.
struct Probe {
  std::string name;
  std::shared_ptr<Family> family;
  v1::Probe first;  // as it was added, under its name in the family
  bool explicit_name = false;
  // It stands for probes whose names are known only once the family resolves. Its name is the
  // place.
  bool placeholder = false;
  Terms terms;
  std::string space;  // with which its name begins; see Caller::space()
  bool removed = false;
  uint32_t stream_count = 0;

  // Where it is among the probes of one of its family's builds, if that has it.
  std::optional<uint32_t> IndexIn(const Build& build) const;

  // Why it has no place in the current file, or "".
  std::string Problem() const;

  v1::Probe Describe() const;

  // Its name for this caller, if the caller may see it. Only an admin sees into others' spaces.
  std::optional<std::string> NameFor(const Caller& caller) const;
};

// Whether the name of the probe that a spec makes is known before it resolves.
bool HasFixedName(const std::string& spec);

using Probes = std::vector<std::shared_ptr<Probe>>;

// One for each probe of the family's current build, or just one if it is waiting.
Probes MakeProbes(const std::shared_ptr<Family>& family, const Caller& caller);

}  // namespace tracerd::probes

// Puts a stream's user probes into the file that each of its cgroups has under their path.
//
// A container, or a service with a root of its own, has its own file there. Such a root gets a copy
// of the probe, with a family of its own, for as long as a process of the target lives in it.

#pragma once

#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "daemon/capture/target.h"
#include "daemon/probes/registry.h"

namespace tracerd::subscriptions {

struct Event;

// Guarded by the registry's lock, but for Define().
class Roots {
 public:
  explicit Roots(probes::Registry& registry) : registry_(registry) {}

  // Like Registry::Define(), with the spec resolved in the first of the target's roots that has it.
  absl::StatusOr<probes::Probes> Define(const std::string& spec, const v1::Scope& scope,
                                        const probes::Caller& caller,
                                        const capture::Target& target);

  // Sets each event's `copies` and `at_home`. Returns whether any has changed.
  bool Update(std::vector<Event>& events, const capture::Target& target);

 private:
  using RootId = std::tuple<uint64_t, uint64_t, uint64_t>;  // mount, device and inode

  struct Root {
    std::shared_ptr<UniqueFd> fd;
    std::vector<uint32_t> pids;
  };

  // Where one family's probes are.
  struct Spread {
    std::map<RootId, std::shared_ptr<probes::Family>> abroad;
    bool at_home = false;

    bool operator==(const Spread&) const = default;
  };

  static std::map<RootId, Root> Survey(const capture::Target& target);
  Spread SpreadOf(const std::shared_ptr<probes::Family>& home, const std::map<RootId, Root>& roots);

  probes::Registry& registry_;
  std::map<std::shared_ptr<probes::Family>, Spread> spreads_;
  int64_t surveyed_wall_ns_ = 0;
};

}  // namespace tracerd::subscriptions

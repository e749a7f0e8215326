// From the words of a request to the probes and tracepoints that they name.

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/counters/sampler.h"
#include "daemon/probes/registry.h"
#include "lib/event/schema.h"
#include "tracerd/v1/stream.pb.h"

namespace tracerd::subscriptions {

struct Tracepoint {
  tracefs::Format format;
  event::Fields fields;
  bool everywhere = false;  // these two come from the suffix of its name
  bool stackless = false;
};

// Has one of a probe, a tracepoint, a sampler and a counter.
struct Event {
  std::string name;
  std::shared_ptr<probes::Probe> probe;
  std::shared_ptr<const Tracepoint> tracepoint;
  bool is_private = false;
  probes::Probes copies;  // of the probe, in other roots; see Roots
  bool at_home = true;    // whether the probe itself is wanted
  bool paused = false;    // by the overhead guard
  bool alone = false;     // it has been paused before, so it shares no definition with others
  std::shared_ptr<const counters::Sampler> sampler;
  std::shared_ptr<const counters::Counter> counter;  // it is only counted, and in no flow
  uint32_t group = 0;                                // of those that are counted together

  bool IsEverywhere() const { return tracepoint != nullptr && tracepoint->everywhere; }

  // With the registry's lock: the probe and its copies, as far as they are wanted.
  probes::Probes Places() const;

  // With the registry's lock. Nothing if no place of it has resolved yet.
  std::optional<event::Fields> Fields() const;
};

// Resolves a private spec.
using Definer = std::function<absl::StatusOr<probes::Probes>(const std::string& spec)>;

// Gives the counter events that a word stands for, if any.
using CounterFinder =
    std::function<absl::StatusOr<std::vector<Event>>(const std::string& word, bool may_be_spec)>;

// Serves one request, without the registry's lock.
class Catalog {
 public:
  // `coming`, if it is not null, takes the place of the configured probes.
  Catalog(probes::Registry& registry, const kernel::Tracefs& tracefs, const probes::Caller& caller,
          const probes::Probes* coming = nullptr)
      : registry_(registry), tracefs_(tracefs), caller_(caller), coming_(coming) {}

  // Each event once, in the order of the words. Defines the request's private probes.
  absl::StatusOr<std::vector<Event>> Select(const v1::SubscribeRequest& request,
                                            const Definer& define,
                                            const CounterFinder& find_counters);

  // The events that a name or a glob stands for.
  std::vector<Event> Find(const std::string& word);

  absl::StatusOr<v1::ListEventsResponse> List(const v1::ListEventsRequest& request);

 private:
  const std::vector<std::string>& TracepointNames();
  std::optional<tracefs::Format> ReadFormat(const std::string& name) const;
  absl::Status Unknown(const std::string& word);
  bool LooksLikeTracepoint(const std::string& word);

  probes::Registry& registry_;
  const kernel::Tracefs& tracefs_;
  const probes::Caller& caller_;
  const probes::Probes* coming_;
  std::optional<std::vector<std::string>> tracepoint_names_;
};

}  // namespace tracerd::subscriptions

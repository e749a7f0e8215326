// Finds the counter events among the words of a request, and lists those of the machine.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/resolver/resolver.h"
#include "daemon/subscriptions/catalog.h"
#include "daemon/subscriptions/counter_rights.h"
#include "daemon/subscriptions/settings.h"

namespace tracerd::subscriptions {

// Serves one request, without the registry's lock.
class CounterEvents {
 public:
  CounterEvents(const v1::SubscribeRequest& request, const capture::Target& target,
                const probes::Caller& caller, Catalog& catalog, resolver::Resolver& resolver)
      : request_(request),
        target_(target),
        caller_(caller),
        catalog_(catalog),
        resolver_(resolver) {}

  // The event or the group that a word stands for, or none.
  absl::StatusOr<std::vector<Event>> Find(const std::string& word, bool may_be_spec);

  // Adds the default events if the request leaves the choice to us. For a stream that counts, moves
  // those that the kernel counts by itself from `settings.events` to `settings.counting`.
  absl::Status Complete(Settings& settings);

 private:
  Use UseOf(const counters::Counter& counter) const;
  absl::StatusOr<std::optional<counters::Counter>> Parse(const std::string& word,
                                                         bool may_be_spec) const;
  absl::StatusOr<std::optional<Event>> FindOne(const std::string& word, bool may_be_spec);
  absl::StatusOr<std::vector<Event>> FindGroup(const std::string& word);
  absl::StatusOr<std::optional<counters::Variable>> Locate(counters::Counter& counter);
  absl::Status AddDefaultSampler(std::vector<Event>& events);
  absl::Status AddDefaultCounters(std::vector<Event>& events);

  const v1::SubscribeRequest& request_;
  const capture::Target& target_;
  const probes::Caller& caller_;
  Catalog& catalog_;
  resolver::Resolver& resolver_;
  uint32_t groups_ = 0;
};

// Whether a counter event is open to the caller.
bool MayHave(const Event& event, const probes::Caller& caller);

// Adds those that match and that the caller may count. Each is tried on this machine.
void ListCounterEvents(const v1::ListEventsRequest& request, const probes::Caller& caller,
                       v1::ListEventsResponse& response);

}  // namespace tracerd::subscriptions

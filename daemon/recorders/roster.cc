#include "daemon/recorders/roster.h"

#include <algorithm>

#include "daemon/counters/model_events.h"
#include "daemon/subscriptions/counting_plan.h"
#include "lib/counters/counter.h"
#include "lib/counters/words.h"

namespace tracerd::recorders {
namespace {

bool NamesOnlyAddedProbes(const std::string& word, const probes::Caller& caller,
                          subscriptions::Hub& hub) {
  const probes::Probes named = hub.ProbesNamed(word, caller);
  return !named.empty() && hub.NoneIsDeclared(named);
}

// Those are not in the catalog, and never go.
bool NamesCounters(const std::string& word) {
  if (counters::IsGroup(word)) return true;
  const auto counter = counters::ParseCounter(word, {.more = counters::FindModelEvent});
  return counter.ok() && counter->has_value();
}

}  // namespace

void Roster::Narrow(v1::SubscribeRequest& request, const probes::Caller& caller,
                    subscriptions::Hub& hub) {
  caller_ = caller;
  absent_.clear();
  const v1::SubscribeRequest whole = request;
  request.clear_events();
  request.clear_events_or_specs();
  const auto sort = [&](const std::string& word, bool is_event) {
    if (event_words_.contains(word) && !hub.NamesEvent(word, caller) && !NamesCounters(word)) {
      return absent_.push_back(word);
    }
    *(is_event || event_words_.contains(word) ? request.add_events()
                                              : request.add_events_or_specs()) = word;
  };
  for (const std::string& word : whole.events()) sort(word, true);
  for (const std::string& word : whole.events_or_specs()) {
    // A declared recorder with a file must not be diverted by a probe that someone has added.
    const bool declared = caller.owner().empty() && !whole.scope().file().empty();
    const bool is_spec = subscribed_ ? !event_words_.contains(word)
                                     : declared && NamesOnlyAddedProbes(word, caller, hub);
    sort(is_spec ? word + " " : word, false);  // no event's name has a space
  }
  if (!request.events().empty() || !request.events_or_specs().empty()) return;
  request.mutable_events()->Add(absent_.begin(), absent_.end());  // for the error to name
}

void Roster::Settle(const v1::SubscribeRequest& request, const subscriptions::Settings& settings) {
  event_words_.insert(request.events().begin(), request.events().end());
  event_words_.insert(request.events_or_specs().begin(), request.events_or_specs().end());
  probes_.clear();
  subscribed_ = true;
  for (const subscriptions::Event& event : subscriptions::AllEvents(settings)) {
    if (event.is_private) event_words_.erase(event.probe->family->spec());
    if (event.probe != nullptr) probes_.insert(event.probe);
  }
}

bool Roster::HasNews(subscriptions::Hub& hub) const {
  return std::ranges::any_of(event_words_, [&](const std::string& word) {
    return std::ranges::any_of(hub.ProbesNamed(word, caller_),
                               [&](const auto& probe) { return !probes_.contains(probe); });
  });
}

}  // namespace tracerd::recorders

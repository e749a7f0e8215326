// From the words of a request to the probes and tracepoints that they name.

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/probes/registry.h"
#include "lib/event/schema.h"
#include "tracerd/v1/stream.pb.h"

namespace tracerd::subscriptions {

struct Tracepoint {
  tracefs::Format format;
  event::Fields fields;
};

// Has either a probe or a tracepoint.
struct Event {
  std::string name;
  std::shared_ptr<probes::Probe> probe;
  std::shared_ptr<const Tracepoint> tracepoint;
  bool is_private = false;
};

// Serves one request, without the registry's lock.
class Catalog {
 public:
  Catalog(probes::Registry& registry, const kernel::Tracefs& tracefs)
      : registry_(registry), tracefs_(tracefs) {}

  // Each event once, in the order of the words. Defines the request's private probes.
  absl::StatusOr<std::vector<Event>> Select(const v1::SubscribeRequest& request,
                                            const std::string& creator);

  absl::StatusOr<v1::ListEventsResponse> List(const v1::ListEventsRequest& request);

 private:
  const std::vector<std::string>& TracepointNames();
  std::optional<tracefs::Format> ReadFormat(const std::string& name) const;
  std::vector<Event> Find(const std::string& word);
  absl::Status Unknown(const std::string& word);
  bool LooksLikeTracepoint(const std::string& word);

  probes::Registry& registry_;
  const kernel::Tracefs& tracefs_;
  std::optional<std::vector<std::string>> tracepoint_names_;
};

}  // namespace tracerd::subscriptions

// Everything that serve answers, and what each path asks of a request.

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/serve/family.h"
#include "client/serve/guard.h"
#include "client/serve/route.h"

namespace tracerd::serve {

// Safe to use from any thread.
class Site {
 public:
  struct Settings {
    bool metrics_only = false;
    bool public_metrics = false;  // /metrics needs no token
    bool allow_probes = false;
    tracectl::JsonObject page_defaults;
    std::function<void(Families&)> add_own_metrics;
  };

  Site(Settings settings, Guard guard, const Daemons& daemons);

  Response Answer(const Request& request);

 private:
  Response Dispatch(const Request& request);
  absl::StatusOr<Response> Metrics(const Request& request);
  Response Api(const Request& request);
  Response Page(const Request& request) const;

  const Settings settings_;
  const Guard guard_;
  Slots streams_{64, "streams"};
  Slots scrapes_{8, "scrapes"};
  const Context context_;
  std::vector<Route> routes_;
};

}  // namespace tracerd::serve

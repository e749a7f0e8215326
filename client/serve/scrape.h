// Reads the daemons' metrics and health, as they are at this moment.

#pragma once

#include <chrono>
#include <functional>

#include "client/serve/daemons.h"
#include "client/serve/family.h"

namespace tracerd::serve {

// What Prometheus waits unless it is told otherwise.
inline constexpr std::chrono::seconds kUsualScrapeTimeout(10);

// It never fails. A daemon that does not answer within half of `timeout` has only `tracerd_up`,
// which is 0, so that one dead host does not fail the others.
Families Scrape(const Daemons& daemons, const Hosts& hosts, const std::function<bool()>& cancelled,
                std::chrono::milliseconds timeout = kUsualScrapeTimeout);

}  // namespace tracerd::serve

// Reads the daemons' metrics and health, as they are at this moment.

#pragma once

#include <functional>

#include "client/serve/daemons.h"
#include "client/serve/family.h"

namespace tracerd::serve {

// It never fails. A daemon that does not answer in 5 s has only `tracerd_up`, which is 0.
Families Scrape(const Daemons& daemons, const Hosts& hosts, const std::function<bool()>& cancelled);

}  // namespace tracerd::serve

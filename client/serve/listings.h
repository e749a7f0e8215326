// The routes that make one call of each daemon, and answer with a JSON list of a verb's records.

#pragma once

#include <vector>

#include "client/serve/route.h"

namespace tracerd::serve {

std::vector<Route> ListingRoutes();

}  // namespace tracerd::serve

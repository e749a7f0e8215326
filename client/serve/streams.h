// The routes that answer with a stream's records, as server-sent events.

#pragma once

#include <vector>

#include "client/serve/route.h"

namespace tracerd::serve {

std::vector<Route> StreamRoutes();

}  // namespace tracerd::serve

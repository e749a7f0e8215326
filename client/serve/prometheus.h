// Prometheus's text format, version 0.0.4.

#pragma once

#include <string>

#include "client/serve/family.h"

namespace tracerd::serve {

std::string PrometheusText(const Families& families);

}  // namespace tracerd::serve

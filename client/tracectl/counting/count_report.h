// Counts as text and as JSON.

#pragma once

#include <string>

#include "client/tracectl/counting/ratios.h"

namespace tracerd::tracectl {

// A line for each count.
std::string CountsAsText(const client::Counts& counts, Span span);

// A record for each count, of the type `count` for a total and `count_interval` otherwise.
std::string CountsAsJson(const client::Counts& counts, Span span, bool quote_int64);

}  // namespace tracerd::tracectl

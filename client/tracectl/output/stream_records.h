// A stream's messages other than events: as JSON records, and as sentences for standard error.

#pragma once

#include <string>

#include "client/tracectl/output/json.h"
#include "tracerd/client/subscription.h"

namespace tracerd::tracectl {

JsonObject Record(const client::Lost& lost);
JsonObject Record(const client::Gap& gap);
JsonObject Record(const client::Notice& notice);
JsonObject Record(const client::Summary& summary);

std::string Sentence(const client::Lost& lost);
std::string Sentence(const client::Gap& gap);
std::string Sentence(const client::Notice& notice);
std::string Sentence(const client::Summary& summary);

}  // namespace tracerd::tracectl

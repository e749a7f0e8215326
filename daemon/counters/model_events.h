// The events of this processor's model, by the names of its maker's manuals. libpfm4 knows them.
//
// Thread-safe. The library is loaded when it is first needed. Without it, there are none.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/counters/counter.h"

namespace tracerd::counters {

// `name` is such as "INST_RETIRED.ANY_P" or "skl::L2_RQSTS:MISS:c=2", in either case.
std::optional<Counter> FindModelEvent(const std::string& name);

struct ModelEvent {
  std::string name;
  std::string description;
};

// One for each unit mask of each event.
std::vector<ModelEvent> ListModelEvents();

}  // namespace tracerd::counters

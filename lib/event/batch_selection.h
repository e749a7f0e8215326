// Makes a batch of some of the events of another.

#pragma once

#include <cstdint>
#include <span>

#include "lib/event/batch_reader.h"

namespace tracerd::event {

// `chosen` holds indexes into `view.events`, in order. Tasks and tables that none of them uses are
// left out, and the symbols are kept.
v1::Batch SelectEvents(const v1::Batch& batch, const BatchView& view,
                       std::span<const uint32_t> chosen);

}  // namespace tracerd::event

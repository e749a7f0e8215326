// The attributes of the perf events that tracerd opens. They share one clock and one record layout,
// which record.h parses, so that all of them can write to the same ring.

#pragma once

#include <linux/perf_event.h>

#include <cstdint>

namespace tracerd::perf {

// Gives any event that clock and that layout.
void ShareRing(perf_event_attr& attributes);

// Writes nothing. It owns a ring, whose reader it wakes after `wakeup_bytes`.
perf_event_attr RingOwnerAttributes(uint32_t wakeup_bytes);

// Writes one record for each hit of a tracefs event.
perf_event_attr SamplerAttributes(uint32_t event_id);

// Only counts the hits of a tracefs event.
perf_event_attr CounterAttributes(uint32_t event_id);

// Writes a record for each fork, exec, rename and exit, and with `mappings` for each mapping of
// code.
perf_event_attr SidebandAttributes(bool mappings);

// What read() gives for any of them.
struct Counts {
  uint64_t hits = 0;
  uint64_t lost = 0;  // records for which the ring had no room
};

}  // namespace tracerd::perf

#include "lib/perf/attributes.h"

#include <ctime>

namespace tracerd::perf {
namespace {

perf_event_attr CommonAttributes(uint32_t type, uint64_t config) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = type;
  attributes.config = config;
  ShareRing(attributes);
  return attributes;
}

}  // namespace

void ShareRing(perf_event_attr& attributes) {
  attributes.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
  attributes.sample_id_all = 1;
  attributes.read_format = PERF_FORMAT_LOST;
  attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
}

perf_event_attr RingOwnerAttributes(uint32_t wakeup_bytes) {
  perf_event_attr attributes = CommonAttributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
  attributes.disabled = 1;
  attributes.watermark = 1;
  attributes.wakeup_watermark = wakeup_bytes;
  return attributes;
}

perf_event_attr SamplerAttributes(uint32_t event_id) {
  perf_event_attr attributes = CounterAttributes(event_id);
  // With the period in the sample, the kernel writes exactly one record per hit and never
  // throttles.
  attributes.sample_period = 1;
  attributes.sample_type |= PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW;
  return attributes;
}

perf_event_attr CounterAttributes(uint32_t event_id) {
  return CommonAttributes(PERF_TYPE_TRACEPOINT, event_id);
}

perf_event_attr SidebandAttributes(bool mappings) {
  perf_event_attr attributes = CommonAttributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
  attributes.task = 1;
  attributes.comm = 1;
  attributes.comm_exec = 1;
  attributes.mmap = mappings ? 1 : 0;
  return attributes;
}

}  // namespace tracerd::perf

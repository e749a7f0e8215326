#include "daemon/stacks/twin_trial.h"

#include <sys/mman.h>
#include <unistd.h>

#include "absl/cleanup/cleanup.h"
#include "daemon/kernel/perf_event.h"
#include "lib/base/bytes.h"

namespace tracerd::stacks {
namespace {

bool Try() {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_PAGE_FAULTS;
  attributes.sample_period = 1;
  attributes.sample_type = PERF_SAMPLE_IDENTIFIER;
  attributes.disabled = 1;
  const auto event = kernel::PerfEvent::Open(attributes, {.tid = 0}, -1);
  if (!event.ok()) return false;
  attributes.disabled = 0;
  const auto twin = kernel::PerfEvent::Open(attributes, {.tid = 0}, -1, event->fd());
  const size_t page = getpagesize();
  void* ring = mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, event->fd(), 0);
  void* fresh = mmap(nullptr, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const absl::Cleanup unmap = [&] {
    if (ring != MAP_FAILED) munmap(ring, 2 * page);
    if (fresh != MAP_FAILED) munmap(fresh, page);
  };
  if (!twin.ok() || ring == MAP_FAILED || fresh == MAP_FAILED || !twin->WriteTo(*event).ok() ||
      !event->Enable().ok()) {
    return false;
  }
  *static_cast<volatile char*>(fresh) = 1;
  // Each record is a header and an id.
  const char* records = static_cast<const char*>(ring) + page;
  constexpr size_t kWord = sizeof(uint64_t);
  return Load<uint64_t>(records + kWord) == twin->Id().value_or(0) &&
         Load<uint64_t>(records + 3 * kWord) == event->Id().value_or(0);
}

}  // namespace

bool SoftwareEventsStayApart() {
  static const bool apart = Try();
  return apart;
}

}  // namespace tracerd::stacks

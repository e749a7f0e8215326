#include "daemon/counters/model_events.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <mutex>

// libpfm4 brings a copy of the kernel's perf_event.h, which cannot be included beside the real one.
// Its attributes grow in step with the kernel's, and carry their size.
#include <perfmon/pfmlib.h>

namespace tracerd::counters {
namespace {

// pfm_perf_encode_arg_t, from the header that includes that copy.
struct Encoding {
  perf_event_attr* attributes;
  char** full_name;
  size_t size;
  int index;
  int cpu;
  int flags;
  int padding;
};

std::mutex mutex;

// Its tables take over 1 MB of relocated memory, which a daemon that is never asked is spared.
void* Library() {
  static void* const kLibrary = dlopen("libpfm.so.4", RTLD_NOW);
  return kLibrary;
}

#define PFM(name) reinterpret_cast<decltype(&pfm_##name)>(dlsym(Library(), "pfm_" #name))

bool IsReady() {
  static const bool kReady = Library() != nullptr && PFM(initialize)() == PFM_SUCCESS;
  return kReady;
}

// The library takes any r with hexadecimal digits for a raw code, `read` too.
bool IsRawCode(int index) {
  pfm_event_info_t event{.size = sizeof event};
  return PFM(get_event_info)(index, PFM_OS_PERF_EVENT, &event) == PFM_SUCCESS &&
         event.pmu == PFM_PMU_PERF_EVENT_RAW;
}

void AddEvents(const pfm_pmu_info_t& pmu, std::vector<ModelEvent>& events) {
  // A name without a PMU is looked for in each in turn, so the first needs none.
  const std::string prefix = events.empty() ? "" : fmt::format("{}::", pmu.name);
  for (int index = pmu.first_event; index != -1; index = PFM(get_event_next)(index)) {
    pfm_event_info_t event{.size = sizeof event};
    if (PFM(get_event_info)(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS) continue;
    const size_t before = events.size();
    for (int i = 0; i < event.nattrs; ++i) {
      pfm_event_attr_info_t mask{.size = sizeof mask};
      if (PFM(get_event_attr_info)(index, i, PFM_OS_PERF_EVENT, &mask) == PFM_SUCCESS &&
          mask.type == PFM_ATTR_UMASK) {
        events.push_back({fmt::format("{}{}.{}", prefix, event.name, mask.name),
                          mask.desc != nullptr ? mask.desc : ""});
      }
    }
    if (events.size() != before) continue;
    events.push_back({prefix + event.name, event.desc != nullptr ? event.desc : ""});
  }
}

}  // namespace

std::optional<Counter> FindModelEvent(const std::string& name) {
  // The library would stop at a comma or a NUL, and ignore the rest.
  if (name.find_first_of(std::string_view(",\0", 2)) != std::string::npos) return std::nullopt;
  const std::scoped_lock lock(mutex);
  perf_event_attr encoded{.size = sizeof encoded};
  Encoding encoding{.attributes = &encoded, .size = sizeof encoding};
  constexpr int kAllLevels = PFM_PLM0 | PFM_PLM3 | PFM_PLMH;
  if (!IsReady() ||
      PFM(get_os_event_encoding)(name.c_str(), kAllLevels, PFM_OS_PERF_EVENT, &encoding) !=
          PFM_SUCCESS ||
      encoded.type == PERF_TYPE_TRACEPOINT || IsRawCode(encoding.index)) {
    return std::nullopt;
  }
  Counter counter = MakeCounter(name, v1::EVENT_KIND_PMU, encoded.type, encoded.config);
  counter.attributes.config1 = encoded.config1;
  counter.attributes.config2 = encoded.config2;
  counter.attributes.exclude_user = encoded.exclude_user;
  counter.attributes.exclude_kernel = encoded.exclude_kernel;
  if (counter.IsClock()) counter.unit = "ns";
  return counter;
}

std::vector<ModelEvent> ListModelEvents() {
  const std::scoped_lock lock(mutex);
  std::vector<ModelEvent> events;
  for (int id = PFM_PMU_NONE; IsReady() && id < PFM_PMU_MAX; ++id) {
    pfm_pmu_info_t pmu{.size = sizeof pmu};
    if (PFM(get_pmu_info)(static_cast<pfm_pmu_t>(id), &pmu) == PFM_SUCCESS && pmu.is_present != 0 &&
        pmu.type != PFM_PMU_TYPE_OS_GENERIC) {
      AddEvents(pmu, events);
    }
  }
  return events;
}

}  // namespace tracerd::counters

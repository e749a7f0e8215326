// The perf events that observe one target: one for each request, CPU, and thread or cgroup.

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "daemon/capture/rings.h"
#include "daemon/capture/target.h"
#include "daemon/kernel/perf_event.h"

namespace tracerd::capture {

struct EventRequest {
  perf_event_attr attributes{};
  std::string filter;  // in the kernel's language, or empty
  RingKind ring = RingKind::kEvents;
  std::optional<perf_event_attr> twin;  // see stacks::TwinStore
  // Place this uprobe in every process that maps its file. See Features::stable_inheritance.
  bool place_everywhere = false;
  // Suits the attributes to one thread, or -1, and one CPU. False leaves those out. May be null.
  std::function<bool(int tid, uint32_t cpu, perf_event_attr&)> fit;
};

class EventSet {
 public:
  struct Member {
    kernel::PerfEvent event;
    uint64_t id;
    uint32_t request;  // an index in the requests
    uint32_t cpu;
    std::optional<kernel::PerfEvent> twin;
    uint64_t twin_id = 0;
  };

  // The events run from now on, or from the target's exec, until the set is destroyed.
  static absl::StatusOr<EventSet> Open(std::span<const EventRequest> requests, const Target& target,
                                       Rings& rings);

  const std::vector<Member>& members() const { return members_; }

  // Whether a thread that was born during Open() may have both inherited events and its own, and
  // so write each record twice.
  bool overlaps() const { return overlaps_; }

 private:
  class Opener;

  std::map<std::pair<uint32_t, RingKind>, std::shared_ptr<Ring>> rings_;
  std::vector<Member> members_;
  std::vector<kernel::PerfEvent> placeholders_;
  bool overlaps_ = false;
};

}  // namespace tracerd::capture

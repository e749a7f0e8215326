// From the raw record of a probe to its values, by way of its sites' fetch plans.

#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "lib/base/status.h"
#include "lib/event/cell.h"
#include "lib/tracefs/definition.h"
#include "lib/tracefs/format.h"

namespace tracerd::tracefs {

// Tells one call in progress from all others in its address space. The entry and the return of a
// call have the same key.
struct FrameKey {
  uint64_t stack = 0;  // zero, or the goroutine where stacks can move
  uint64_t frame = 0;  // the stack pointer at entry, or its distance from the top of that stack

  bool operator==(const FrameKey&) const = default;
};

struct ProbeHit {
  uint32_t probe = 0;  // an index in the probes that were laid out
  // One for each leaf of that probe's fields. Those that this site does not supply, such as an
  // entry value at a return, are missing. The caller may change them.
  std::span<event::Cell> cells;
  FrameKey key;  // for every role but SITE_ROLE_HIT
};

// Decodes the records of one tracefs event. Belongs to one thread.
class ProbeDecoder {
 public:
  // Checks the plans and compiles them to offsets. Keeps no reference to its arguments.
  static absl::StatusOr<ProbeDecoder> Create(const EventLayout& layout,
                                             std::span<const internal::ResolvedProbe* const> probes,
                                             const Format& format);

  ProbeDecoder(ProbeDecoder&&) noexcept;
  ProbeDecoder& operator=(ProbeDecoder&&) noexcept;
  ~ProbeDecoder();

  // Returns null if the record does not fit the format. The hit lasts until the next call. Does
  // not allocate.
  ProbeHit* Decode(std::string_view record);

  // The field of the kernel's record that, at every site of this event, is never missing and equals
  // the integer or pointer leaf at `path` in width, sign and value; or null. A kernel filter can
  // use it.
  const FormatField* DirectField(std::string_view path) const;

 private:
  struct State;
  explicit ProbeDecoder(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace tracerd::tracefs

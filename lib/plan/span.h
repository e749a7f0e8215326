// Strings, bytes and arrays from their captures: where each ends, and how much was really read.

#pragma once

#include <cstdint>
#include <string_view>

#include "lib/event/cell.h"
#include "tracerd/internal/plan.pb.h"

namespace tracerd::plan {

// The outcome of a capture of text, or of a witness.
struct Text {
  enum class State : uint8_t {
    kWhole,
    kCut,     // the record had no room for the rest, if there is any
    kNoRoom,  // an earlier text took all the room
    kFault,
  };

  std::string_view bytes;
  State state = State::kFault;
};

// One span at one hit.
struct SpanInput {
  static constexpr uint64_t kNoLength = INT64_MAX;

  uint64_t address = 0;
  uint64_t length = kNoLength;
  bool terminated = false;
  bool kernel = false;
  const Text* text = nullptr;
  std::string_view block;
  internal::FaultCheck check = internal::FAULT_CHECK_NONE;
  bool first_page_read = false;  // by the witnesses
  bool last_page_read = false;
};

event::Cell ReadSpan(const SpanInput& input);

}  // namespace tracerd::plan

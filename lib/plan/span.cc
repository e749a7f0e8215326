#include "lib/plan/span.h"

#include <algorithm>

#include "lib/plan/operations.h"
#include "tracerd/v1/schema.pb.h"

namespace tracerd::plan {
namespace {

event::Cell Missing(v1::MissingReason reason) { return {.status = static_cast<uint8_t>(reason)}; }

size_t RestOfPage(uint64_t address) { return kPageBytes - address % kPageBytes; }

// The start of the block that is known to hold the memory's bytes.
std::string_view ProvenPart(const SpanInput& input) {
  const std::string_view block = input.block;
  if (input.check == internal::FAULT_CHECK_NONE) return block;
  if (input.check == internal::FAULT_CHECK_WITNESSES) {
    if (!input.first_page_read) return {};
    // A word that runs into the bad page may have been lost whole.
    return input.last_page_read ? block : block.substr(0, RestOfPage(input.address) / 8 * 8);
  }
  size_t proven = 0;
  while (proven < block.size()) {
    const std::string_view page = block.substr(proven, RestOfPage(input.address + proven));
    if (page.find_first_not_of('\0') == std::string_view::npos) break;
    proven += page.size();
  }
  return block.substr(0, proven);
}

event::Cell ReadBlock(const SpanInput& input) {
  const std::string_view bytes = ProvenPart(input).substr(0, input.length);
  if (bytes.empty()) {
    return Missing(input.check == internal::FAULT_CHECK_ZEROS
                       ? v1::MISSING_REASON_EMPTY_OR_UNREADABLE
                       : v1::MISSING_REASON_UNREADABLE);
  }
  const size_t end = input.terminated ? bytes.find('\0') : std::string_view::npos;
  const bool whole = end != std::string_view::npos || bytes.size() == input.length;
  return {.bytes = bytes.substr(0, end), .status = whole ? event::kWhole : event::kTruncated};
}

}  // namespace

event::Cell ReadSpan(const SpanInput& input) {
  if (input.text == nullptr) return ReadBlock(input);
  const auto& [bytes, state] = *input.text;
  if (state == Text::State::kWhole || bytes.size() >= input.length) {
    return {.bytes = bytes.substr(0, input.length)};
  }
  if (!input.block.empty()) {
    const event::Cell spare = ReadBlock(input);
    if (!spare.missing() && spare.bytes.size() >= bytes.size()) return spare;
    if (state == Text::State::kNoRoom) return spare;
  }
  if (state == Text::State::kCut) return {.bytes = bytes, .status = event::kTruncated};
  // A kernel probe reports an empty string of a program as it does a fault.
  return Missing(input.kernel && IsUserAddress(input.address) && state == Text::State::kFault
                     ? v1::MISSING_REASON_EMPTY_OR_UNREADABLE
                     : v1::MISSING_REASON_UNREADABLE);
}

}  // namespace tracerd::plan

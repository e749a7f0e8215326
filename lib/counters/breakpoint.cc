#include "lib/counters/breakpoint.h"

#include <fmt/format.h>
#include <linux/hw_breakpoint.h>

#include <algorithm>
#include <bit>

#include "lib/base/bytes.h"
#include "lib/base/text.h"
#include "lib/counters/pmu.h"

namespace tracerd::counters {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kForm = "\n  write mem:ADDRESS-or-VARIABLE[+OFFSET][/LENGTH][:rw|w|x]";

// Cuts off what follows the last `separator`.
std::optional<std::string_view> CutTail(std::string_view& text, char separator) {
  const size_t at = text.rfind(separator);
  if (at == kNone || (at != 0 && text[at - 1] == separator)) return std::nullopt;
  const std::string_view tail = text.substr(at + 1);
  text = text.substr(0, at);
  return tail;
}

bool IsVariableName(std::string_view text) {
  const auto plain = [](char c) {
    return c == ':' || c == '.' || IsIdentifier(std::string{'_', c});
  };
  return IsIdentifier(text.substr(0, 1)) && std::ranges::all_of(text, plain);
}

}  // namespace

absl::StatusOr<Counter> ParseBreakpoint(std::string_view name) {
  const auto bad = [&](std::string_view problem) {
    return BadEvent(name, fmt::format("{}{}", problem, kForm));
  };
  Counter counter =
      MakeCounter(std::string(name), v1::EVENT_KIND_BREAKPOINT, PERF_TYPE_BREAKPOINT, 0);
  perf_event_attr& attributes = counter.attributes;
  std::string_view place = name.substr(name.find(':') + 1);

  const std::string_view access = CutTail(place, ':').value_or("rw");
  if (access == "r") return bad("x86 cannot watch reads without writes");
  if (access != "rw" && access != "wr" && access != "w" && access != "x") {
    return bad(Quoted(access) + " is no kind of access");
  }
  attributes.bp_type = access == "x"   ? HW_BREAKPOINT_X
                       : access == "w" ? HW_BREAKPOINT_W
                                       : HW_BREAKPOINT_RW;
  if (const auto length = CutTail(place, '/')) {
    attributes.bp_len = ParseNumber(*length).value_or(0);
    if (!IsScalarSize(attributes.bp_len)) return bad("the length must be 1, 2, 4 or 8");
    if (access == "x") return bad("an instruction has no length");
  }
  const std::optional<uint64_t> offset = ParseNumber(CutTail(place, '+').value_or("0"));
  if (!offset) return bad("the offset is no number");
  attributes.bp_addr = *offset;

  if (const std::optional<uint64_t> address = ParseNumber(place)) {
    attributes.bp_addr += *address;
    RETURN_IF_ERROR(SettleBreakpoint(attributes.bp_addr, 0, counter));
  } else if (IsVariableName(place)) {
    counter.variable = place;
  } else {
    return bad(Quoted(place) + " is neither an address nor a name");
  }
  return counter;
}

absl::Status SettleBreakpoint(uint64_t address, uint64_t size, Counter& counter) {
  perf_event_attr& attributes = counter.attributes;
  const uint64_t offset = attributes.bp_addr;
  if (size != 0 && (offset >= size || attributes.bp_len > size - offset)) {
    return BadEvent(counter.name,
                    fmt::format("{} has only {} bytes", Quoted(counter.variable), size));
  }
  if (attributes.bp_type == HW_BREAKPOINT_X) {
    attributes.bp_len = sizeof(uint64_t);  // as the kernel wants it
    return absl::OkStatus();
  }
  if (attributes.bp_len == 0 && size == 0) {
    attributes.bp_len = uint64_t{1} << std::countr_zero(address | HW_BREAKPOINT_LEN_4);
  } else if (attributes.bp_len == 0) {
    attributes.bp_len = size - offset;
  }
  if (!IsScalarSize(attributes.bp_len)) {
    return BadEvent(counter.name,
                    fmt::format("{} has {} bytes, and a breakpoint watches 1, 2, 4 or 8\n  choose "
                                "a part, as in mem:{}+{}/1",
                                Quoted(counter.variable), size, counter.variable, offset));
  }
  if (address % attributes.bp_len == 0) return absl::OkStatus();
  return BadEvent(counter.name, fmt::format("the address is no multiple of the length, {}\n  watch "
                                            "fewer bytes, as with /1",
                                            attributes.bp_len));
}

}  // namespace tracerd::counters

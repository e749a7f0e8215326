#include "lib/counters/counter.h"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/counters/breakpoint.h"
#include "lib/counters/generic.h"
#include "lib/counters/pmu.h"
#include "lib/counters/words.h"

namespace tracerd::counters {
namespace {

// `read`, `ref` and `red` are an r and hexadecimal digits too.
std::optional<Counter> ParseRaw(std::string_view name, bool may_be_spec) {
  if (!name.starts_with('r')) return std::nullopt;
  const size_t digit = name.find_first_of("0123456789");
  if (digit == std::string_view::npos || (may_be_spec && digit != 1)) return std::nullopt;
  const auto code = ParseInteger<uint64_t>(name.substr(name.starts_with("r0x") ? 3 : 1), 16);
  if (!code) return std::nullopt;
  return MakeCounter(std::string(name), v1::EVENT_KIND_PMU, PERF_TYPE_RAW, *code);
}

std::optional<Counter> FindByName(std::string_view name, const Vocabulary& vocabulary) {
  std::optional<Counter> counter = FindGeneric(name);
  if (!counter) counter = ParseRaw(name, vocabulary.may_be_spec);
  if (!counter && vocabulary.more) counter = vocabulary.more(std::string(name));
  if (counter && counter->InHardware()) AssignCores(vocabulary.pmu_folder, *counter);
  return counter;
}

}  // namespace

bool Counter::FitToCpu(uint32_t cpu, perf_event_attr& fitted) const {
  if (!cpus.empty() && !std::ranges::binary_search(cpus, cpu)) return false;
  if (pmu_by_cpu.empty()) return true;
  const auto pmu = pmu_by_cpu.find(cpu);
  if (pmu == pmu_by_cpu.end()) return false;
  fitted.config |= uint64_t{pmu->second} << PERF_PMU_TYPE_SHIFT;
  return true;
}

Counter MakeCounter(std::string name, v1::EventKind kind, uint32_t type, uint64_t config) {
  Counter counter{.name = std::move(name), .kind = kind};
  counter.attributes.size = sizeof counter.attributes;
  counter.attributes.type = type;
  counter.attributes.config = config;
  return counter;
}

absl::Status BadEvent(std::string_view word, std::string_view problem) {
  return InvalidArgument("BAD_EVENT", fmt::format("bad event {}: {}", Quoted(word), problem));
}

absl::StatusOr<std::optional<Counter>> ParseCounter(std::string_view word,
                                                    const Vocabulary& vocabulary) {
  if (word.find_first_of(" \t") != std::string_view::npos) return std::nullopt;
  const auto [name, modifiers] = SplitModifiers(word);
  if (word.size() > kMaxWordBytes) {
    if (!IsBreakpoint(name) && !IsPmuEvent(name)) return std::nullopt;
    return LimitExceeded(fmt::format("an event can be up to {} bytes long", kMaxWordBytes));
  }
  std::optional<Counter> counter;
  if (IsBreakpoint(name)) {
    // The fifth line of the function `mem`.
    if (vocabulary.may_be_spec && ParseInteger<uint16_t>(name.substr(4))) return std::nullopt;
    ASSIGN_OR_RETURN(counter, ParseBreakpoint(name));
  } else if (IsPmuEvent(name)) {
    ASSIGN_OR_RETURN(counter, ParsePmuEvent(vocabulary.pmu_folder, name));
  } else {
    counter = FindByName(name, vocabulary);
  }
  if (!counter) {
    const size_t colon = word.find(':');
    const std::string_view rest = word.substr(std::min(colon, word.size() - 1) + 1);
    if (colon == std::string_view::npos || !IsIdentifier(rest) ||
        !FindGeneric(word.substr(0, colon))) {
      return std::nullopt;
    }
    return BadEvent(word, Quoted(rest) + " is no modifier\n  they are u, k, h, G, H and p");
  }
  // A `name` term has given it a name of its own.
  if (!IsPmuEvent(name) || counter->name == name) counter->name = word;
  RETURN_IF_ERROR(ApplyModifiers(word, modifiers, counter->attributes));
  return counter;
}

}  // namespace tracerd::counters

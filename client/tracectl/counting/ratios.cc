#include "client/tracectl/counting/ratios.h"

#include <fmt/format.h>

#include <map>
#include <tuple>

#include "client/tracectl/output/table.h"
#include "lib/counters/generic.h"
#include "lib/counters/words.h"

namespace tracerd::tracectl {
namespace {

constexpr char kClock[] = "task-clock";

// An event's usual name, its modifiers and its CPU.
using Key = std::tuple<std::string, std::string, std::optional<uint32_t>>;

Key KeyOf(const client::Count& count) {
  const auto [name, modifiers] = counters::SplitModifiers(count.event);
  const std::optional<counters::Counter> generic = counters::FindGeneric(name);
  if (generic && generic->IsClock()) return {kClock, "", count.cpu};  // it ignores modifiers
  return {generic ? generic->name : "", std::string(modifiers), count.cpu};
}

// What an event is set against, or "".
std::string BaseOf(const std::string& name) {
  if (name == "cycles") return kClock;
  if (name == "instructions" || name.starts_with("stalled-cycles-")) return "cycles";
  if (name == "branch-misses") return "branches";
  if (name == "cache-misses") return "cache-references";
  if (!name.ends_with("-misses")) return "";
  const std::string one = name.substr(0, name.rfind('-'));
  return one + (one.ends_with("prefetch") ? "es" : "s");
}

Ratio Relate(const std::string& name, const std::string& base, double value) {
  if (name == "cycles") return {"ghz", value, fmt::format("{:.3f} GHz", value)};
  if (name == "instructions") {
    return {"instructions_per_cycle", value, fmt::format("{:.2f} instructions per cycle", value)};
  }
  return {base == "cycles" ? "stalled_share" : "miss_share", value,
          fmt::format("{:.2f}% of {}", value * 100, base)};
}

}  // namespace

std::vector<std::optional<Ratio>> RatiosOf(const std::vector<client::Count>& counts, Span span,
                                           uint64_t elapsed_ns) {
  std::multimap<Key, const client::Count*> bases;
  for (const client::Count& count : counts) {
    if ((count.*span).value.value_or(0) != 0) bases.emplace(KeyOf(count), &count);
  }
  const auto ratio_of = [&](const client::Count& count) -> std::optional<Ratio> {
    const std::optional<uint64_t> counted = (count.*span).value;
    if (!counted || elapsed_ns == 0) return std::nullopt;
    const double value = static_cast<double>(*counted) * count.scale;
    const auto [name, modifiers, cpu] = KeyOf(count);
    const double per_ns = value / static_cast<double>(elapsed_ns);
    if (name == kClock) return Ratio{"cpus_used", per_ns, fmt::format("{:.3f} CPUs used", per_ns)};

    // User code's cycles over all the time would be no frequency.
    const std::string base = BaseOf(name);
    const client::Count* other = nullptr;
    for (auto [one, end] = bases.equal_range({base, modifiers, cpu}); !base.empty() && one != end;
         ++one) {
      if (other == nullptr || one->second->group == count.group) other = one->second;
    }
    if (other != nullptr) {
      return Relate(name, base, value / static_cast<double>((other->*span).value.value_or(1)));
    }
    const double per_second = per_ns * 1e9;
    return Ratio{"per_second", per_second, FormatRate(per_second) + " a second"};
  };
  std::vector<std::optional<Ratio>> ratios;
  ratios.reserve(counts.size());
  for (const client::Count& count : counts) ratios.push_back(ratio_of(count));
  return ratios;
}

}  // namespace tracerd::tracectl

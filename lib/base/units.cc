#include "lib/base/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <span>

#include "absl/strings/ascii.h"
#include "lib/base/text.h"

namespace tracerd {
namespace {

struct Unit {
  std::string_view name;
  uint64_t factor;
};

constexpr uint64_t kKiB = 1024, kMiB = kKiB << 10, kGiB = kMiB << 10;
constexpr Unit kSizeUnits[] = {{"", 1},       {"b", 1},     {"k", kKiB},  {"kb", kKiB},
                               {"kib", kKiB}, {"m", kMiB},  {"mb", kMiB}, {"mib", kMiB},
                               {"g", kGiB},   {"gb", kGiB}, {"gib", kGiB}};

constexpr uint64_t kSecond = 1'000'000'000;
constexpr Unit kTimeUnits[] = {{"ns", 1},
                               {"us", 1000},
                               {"ms", 1'000'000},
                               {"s", kSecond},
                               {"sec", kSecond},
                               {"m", 60 * kSecond},
                               {"min", 60 * kSecond},
                               {"h", 3600 * kSecond},
                               {"d", 86400 * kSecond}};

// The sum of numbers with units. A long double holds every integer below 2^64 exactly.
std::optional<uint64_t> ParseQuantity(std::string_view text, std::span<const Unit> units) {
  const auto take = [&](auto wanted) {
    text = Trim(text);
    const std::string taken(text.begin(), std::ranges::find_if_not(text, wanted));
    text.remove_prefix(taken.size());
    return absl::AsciiStrToLower(taken);
  };
  long double total = 0;
  bool first = true;
  do {
    const std::string digits = take([](char c) { return absl::ascii_isdigit(c) || c == '.'; });
    const std::string name = take(absl::ascii_isalpha);
    char* end = nullptr;
    const long double number = std::strtold(digits.c_str(), &end);
    const auto unit = std::ranges::find(units, name, &Unit::name);
    if (digits.empty() || *end != '\0' || unit == units.end()) return std::nullopt;
    if (name.empty() && !(first && text.empty())) return std::nullopt;
    total += number * unit->factor;
    first = false;
  } while (!text.empty());
  if (total >= 0x1p63L) return std::nullopt;
  return std::llroundl(total);
}

}  // namespace

absl::StatusOr<uint64_t> ParseSize(std::string_view text) {
  if (const auto bytes = ParseQuantity(text, kSizeUnits)) return *bytes;
  return InvalidArgument("BAD_SIZE", Quoted(text) + " is not a size, such as 64KiB or 8MiB");
}

absl::StatusOr<uint64_t> ParseDurationNs(std::string_view text) {
  if (const auto ns = ParseQuantity(text, kTimeUnits)) return *ns;
  if (text.find_first_not_of("0123456789. ") == std::string_view::npos) {
    if (const auto ns = ParseQuantity(std::string(text) + "s", kTimeUnits)) return *ns;
  }
  return InvalidArgument("BAD_DURATION",
                         Quoted(text) + " is not a duration, such as 100ms, 5s or 1h30m");
}

absl::StatusOr<std::vector<uint32_t>> ParseCpuList(std::string_view text) {
  const absl::Status bad =
      InvalidArgument("BAD_CPU_LIST", Quoted(text) + " is not a list of CPUs, such as 0,2-5");
  std::set<uint32_t> cpus;
  for (const std::string_view range : Split(Trim(text), ',')) {
    const size_t dash = range.find('-');
    const auto first = ParseInteger<uint16_t>(Trim(range.substr(0, dash)));
    const auto last = dash == std::string_view::npos
                          ? first
                          : ParseInteger<uint16_t>(Trim(range.substr(dash + 1)));
    if (!first || !last || *first > *last) return bad;
    for (uint32_t cpu = *first; cpu <= *last; ++cpu) cpus.insert(cpu);
  }
  if (cpus.empty()) return bad;
  return std::vector<uint32_t>(cpus.begin(), cpus.end());
}

std::string FormatSize(uint64_t bytes) {
  constexpr Unit kShown[] = {{"GiB", kGiB}, {"MiB", kMiB}, {"KiB", kKiB}};
  for (const auto& [name, factor] : kShown) {
    if (bytes >= factor) {
      return fmt::format("{:.4g} {}", static_cast<double>(bytes) / static_cast<double>(factor),
                         name);
    }
  }
  return fmt::format("{} B", bytes);
}

}  // namespace tracerd

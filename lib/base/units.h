// Numbers, sizes, durations and CPU lists as people write them.

#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/status.h"

namespace tracerd {

// The whole of `text` as an integer, or nothing.
template <typename T>
std::optional<T> ParseInteger(std::string_view text, int base = 10) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// "65536", "64K", "64 KiB" or "1.5MB". Every unit is a power of 1024, in either case.
absl::StatusOr<uint64_t> ParseSize(std::string_view text);

// "100ms", "1.5s" or "1h30m", with ns, us, ms, s, m, h and d. A bare number is seconds.
absl::StatusOr<uint64_t> ParseDurationNs(std::string_view text);

// "0,2-5", sorted and without repeats.
absl::StatusOr<std::vector<uint32_t>> ParseCpuList(std::string_view text);

// "64 KiB", in the largest unit that keeps the number at 1 or more.
std::string FormatSize(uint64_t bytes);

}  // namespace tracerd

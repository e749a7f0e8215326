// The values of options: how they are parsed, and where they are stored.

#pragma once

#include <algorithm>
#include <chrono>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/tracectl/verb.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "tracerd/client/recording.h"

namespace tracerd::tracectl {

// A setter that stores what `parse` makes of the value.
template <typename T, typename Parse>
auto Store(T& place, Parse parse) {
  return [&place, parse](const std::string& value) -> absl::Status {
    ASSIGN_OR_RETURN(place, parse(value));
    return absl::OkStatus();
  };
}

// An option that repeats, and whose value is a list with commas.
template <typename T, typename Parse>
Option ListOption(std::string names, std::string value_name, std::string help,
                  std::vector<T>& items, Parse parse) {
  const auto set = [&items, parse](const std::string& list) -> absl::Status {
    const std::vector<std::string_view> parts = Split(list, ',');
    if (parts.empty()) return EmptyValue();
    for (const std::string_view part : parts) {
      ASSIGN_OR_RETURN(const T item, parse(Trim(part)));
      if (std::ranges::count(items, item) == 0) items.push_back(item);
    }
    return absl::OkStatus();
  };
  return {std::move(names), std::move(value_name), std::move(help), set, true};
}

// A setter that adds each value as it is.
inline auto Append(std::vector<std::string>& values) {
  return [&values](const std::string& value) {
    values.push_back(value);
    return absl::OkStatus();
  };
}

absl::StatusOr<std::string> Verbatim(std::string_view text);

// The position of `text` among `choices`.
absl::StatusOr<size_t> ParseChoice(std::string_view text, const std::vector<std::string>& choices);

// `names` are in the order of the enum.
template <typename Enum>
absl::StatusOr<Enum> ParseEnum(std::string_view text, const std::vector<std::string>& names) {
  ASSIGN_OR_RETURN(const size_t index, ParseChoice(text, names));
  return static_cast<Enum>(index);
}

// A number above zero. `what` is such as "a process id".
absl::StatusOr<uint64_t> ParsePositive(std::string_view text, std::string_view what,
                                       uint64_t most = UINT64_MAX);
absl::StatusOr<uint32_t> ParsePid(std::string_view text);
absl::StatusOr<uint64_t> ParseCount(std::string_view text);
absl::StatusOr<uint64_t> ParsePositiveSize(std::string_view text);
absl::StatusOr<std::chrono::nanoseconds> ParseDuration(std::string_view text);
absl::StatusOr<std::chrono::nanoseconds> ParseDurationOrZero(std::string_view text);

// RFC 3339, which without a zone is local time, or an offset such as "90s" or "+90s".
absl::StatusOr<client::Moment> ParseMoment(std::string_view text);

// "25%" or "off".
absl::StatusOr<client::Budget> ParseBudget(std::string_view text);

std::vector<std::string> DetailNames();
absl::StatusOr<client::Detail> ParseDetail(std::string_view text);

// Whether it says "string".
absl::StatusOr<bool> ParseInt64Form(std::string_view text);

}  // namespace tracerd::tracectl

#include "client/tracectl/option_values.h"

#include <fmt/format.h>

#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/time/time.h"

namespace tracerd::tracectl {
namespace {

using client::Detail;

constexpr Detail kDetails[] = {Detail::kPpid,      Detail::kUid,       Detail::kExe,
                               Detail::kCmdline,   Detail::kAncestors, Detail::kUnit,
                               Detail::kContainer, Detail::kPod};

}  // namespace

absl::StatusOr<std::string> Verbatim(std::string_view text) { return std::string(text); }

absl::StatusOr<uint64_t> ParsePositive(std::string_view text, std::string_view what,
                                       uint64_t most) {
  const auto number = ParseInteger<uint64_t>(Trim(text));
  if (number && *number > 0 && *number <= most) return *number;
  return InvalidArgument("USAGE", fmt::format("{} is not {}: give a whole number from 1 to {}",
                                              Quoted(text), what, most));
}

absl::StatusOr<uint32_t> ParsePid(std::string_view text) {
  return ParsePositive(text, "a process or thread id", INT32_MAX);
}

absl::StatusOr<uint64_t> ParseCount(std::string_view text) {
  return ParsePositive(text, "a count");
}

absl::StatusOr<uint64_t> ParsePositiveSize(std::string_view text) {
  ASSIGN_OR_RETURN(const uint64_t bytes, ParseSize(text));
  if (bytes == 0) return InvalidArgument("BAD_SIZE", "it must be above zero, such as 64MiB");
  return bytes;
}

absl::StatusOr<std::chrono::nanoseconds> ParseDurationOrZero(std::string_view text) {
  ASSIGN_OR_RETURN(const uint64_t ns, ParseDurationNs(text));
  return std::chrono::nanoseconds(ns);
}

absl::StatusOr<std::chrono::nanoseconds> ParseDuration(std::string_view text) {
  ASSIGN_OR_RETURN(const std::chrono::nanoseconds duration, ParseDurationOrZero(text));
  if (duration.count() != 0) return duration;
  return InvalidArgument("BAD_DURATION", "it must be above zero, such as 5s");
}

absl::StatusOr<client::Moment> ParseMoment(std::string_view text) {
  text = Trim(text);
  if (const auto offset = ParseDurationOrZero(text.substr(text.starts_with('+') ? 1 : 0));
      offset.ok()) {
    return *offset;
  }
  for (const char* format : {"%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d %H:%M:%E*S%Ez",
                             "%Y-%m-%d%ET%H:%M:%E*S", "%Y-%m-%d %H:%M:%E*S"}) {
    absl::Time time;
    if (absl::ParseTime(format, std::string(text), absl::LocalTimeZone(), &time, nullptr)) {
      return client::Time(std::chrono::nanoseconds(absl::ToUnixNanos(time)));
    }
  }
  return InvalidArgument("BAD_TIME", Quoted(text) +
                                         " is neither a time such as 2026-01-02T03:04:05Z nor an "
                                         "offset from the start such as 90s");
}

absl::StatusOr<client::Budget> ParseBudget(std::string_view text) {
  const std::string word = absl::AsciiStrToLower(std::string(Trim(text)));
  if (word == "off") return client::Budget{};
  double percent = 0;
  if (word.ends_with('%') && absl::SimpleAtod(word.substr(0, word.size() - 1), &percent) &&
      std::isfinite(percent) && percent > 0) {
    return client::Budget{percent / 100};
  }
  return InvalidArgument(
      "BAD_BUDGET",
      Quoted(text) + " is neither off nor a share of one CPU above zero, such as 25%");
}

absl::StatusOr<size_t> ParseChoice(std::string_view text, const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, text);
  if (found != choices.end()) return found - choices.begin();
  return InvalidArgument("USAGE", Quoted(text) + " is none of " + Join(choices, ", "));
}

std::vector<std::string> DetailNames() {
  std::vector<std::string> names;
  for (const Detail detail : kDetails) names.emplace_back(Name(detail));
  return names;
}

absl::StatusOr<Detail> ParseDetail(std::string_view text) {
  ASSIGN_OR_RETURN(const size_t index, ParseChoice(text, DetailNames()));
  return kDetails[index];
}

absl::StatusOr<bool> ParseInt64Form(std::string_view text) {
  if (text == "string" || text == "number") return text == "string";
  return InvalidArgument("USAGE", Quoted(text) + " is neither number nor string");
}

}  // namespace tracerd::tracectl

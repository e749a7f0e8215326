#include "lib/counters/words.h"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/counters/counter.h"

namespace tracerd::counters {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr int kMostPrecise = 3;

bool AreModifiers(std::string_view text) {
  return !text.empty() && text.find_first_not_of("ukhGHp") == kNone;
}

// The length of the "pmu/terms/" with which `text` begins, or 0.
size_t PmuEventLength(std::string_view text) {
  const size_t open = text.find('/');
  if (open == kNone || !IsIdentifier(text.substr(0, open))) return 0;
  const size_t close = text.find_first_of("/: ", open + 1);
  return close != kNone && text[close] == '/' ? close + 1 : 0;
}

}  // namespace

std::vector<std::string> SplitList(std::string_view list) {
  std::vector<std::string> words;
  while (!(list = Trim(list)).empty()) {
    size_t end = PmuEventLength(list);
    for (int depth = 0; end < list.size() && (depth > 0 || list[end] != ','); ++end) {
      if (list[end] == '{' || list[end] == '(' || list[end] == '<') ++depth;
      if (list[end] == '}' || list[end] == ')' || list[end] == '>') depth = std::max(depth - 1, 0);
    }
    if (end != 0) words.emplace_back(Trim(list.substr(0, end)));
    list.remove_prefix(std::min(end + 1, list.size()));
  }
  return words;
}

absl::StatusOr<std::vector<std::string>> MembersOf(std::string_view group) {
  const auto [braces, modifiers] = SplitModifiers(group);
  if (braces.find_first_of("{}", 1) != braces.size() - 1 || !braces.ends_with('}')) {
    return BadEvent(group, "a group reads {EVENT,...}, and may end in modifiers such as :u");
  }
  std::vector<std::string> members = SplitList(braces.substr(1, braces.size() - 2));
  if (members.empty()) return BadEvent(group, "the group is empty");
  for (std::string& member : members) {
    if (SplitModifiers(member).modifiers.empty()) member = WithModifiers(member, modifiers);
  }
  return members;
}

bool IsPmuEvent(std::string_view name) {
  return !name.empty() && PmuEventLength(name) == name.size();
}

Modified SplitModifiers(std::string_view word) {
  if (const size_t length = PmuEventLength(word); length != 0) {
    const std::string_view rest = word.substr(length);
    if (AreModifiers(rest)) return {word.substr(0, length), rest};
  }
  const size_t colon = word.rfind(':');
  // In "mem:k" and "mem:space::k", the k is a variable.
  if (colon == kNone || colon == 0 || word[colon - 1] == ':' || word.substr(0, colon) == "mem" ||
      !AreModifiers(word.substr(colon + 1))) {
    return {word, ""};
  }
  return {word.substr(0, colon), word.substr(colon + 1)};
}

std::string WithModifiers(std::string_view word, std::string_view more) {
  const bool bare = more.empty() || IsPmuEvent(word) || !SplitModifiers(word).modifiers.empty();
  return fmt::format("{}{}{}", word, bare ? "" : ":", more);
}

absl::Status ApplyModifiers(std::string_view word, std::string_view modifiers,
                            perf_event_attr& attributes) {
  const auto lacks = [&](char letter) { return modifiers.find(letter) == kNone ? 1 : 0; };
  if (modifiers.find_first_of("ukh") != kNone) {
    attributes.exclude_user = lacks('u');
    attributes.exclude_kernel = lacks('k');
    attributes.exclude_hv = lacks('h');
  }
  const auto precision = std::ranges::count(modifiers, 'p');
  if (precision > kMostPrecise) return BadEvent(word, "the most precise is ppp");
  attributes.precise_ip = precision;
  if (modifiers.find_first_of("GH") != kNone) {
    attributes.exclude_guest = lacks('G');
    attributes.exclude_host = lacks('H');
  } else if (precision != 0) {
    attributes.exclude_guest = 1;  // the hardware cannot write precise samples from a guest
  }
  return absl::OkStatus();
}

}  // namespace tracerd::counters

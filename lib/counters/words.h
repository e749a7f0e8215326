// What surrounds the names of events: lists, groups and modifiers.

#pragma once

#include <linux/perf_event.h>

#include <string>
#include <string_view>
#include <vector>

#include "lib/base/status.h"

namespace tracerd::counters {

// Splits at the commas that are in no brackets and among no PMU's terms.
std::vector<std::string> SplitList(std::string_view list);

inline bool IsGroup(std::string_view word) { return word.starts_with('{'); }

// "{a,b:k}:u" gives "a:u" and "b:k": a member's own modifiers replace the group's.
absl::StatusOr<std::vector<std::string>> MembersOf(std::string_view group);

// "pmu/terms/", without modifiers.
bool IsPmuEvent(std::string_view name);

struct Modified {
  std::string_view name;
  std::string_view modifiers;
};

Modified SplitModifiers(std::string_view word);

// "cycles" gives "cycles:u", and "cycles:p" gives "cycles:pu".
std::string WithModifiers(std::string_view word, std::string_view more);

// `word` is for errors.
absl::Status ApplyModifiers(std::string_view word, std::string_view modifiers,
                            perf_event_attr& attributes);

}  // namespace tracerd::counters

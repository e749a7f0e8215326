// A plan's captures as the fetch arguments of a tracefs probe.
//
// An argument's name follows from its own site's plan alone, so the decoder finds it again in the
// event's format, whatever other sites share that event.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/status.h"
#include "tracerd/internal/plan.pb.h"

namespace tracerd::tracefs {

// The index of a site in its event.
inline constexpr std::string_view kSiteTag = "site";

struct FetchArgument {
  std::string name;
  std::string source;  // "+8(%di)"
  std::string type;    // "u32"
  uint32_t size = 0;   // in the fixed part of the record
  int capture = -1;    // a long block takes several arguments in a row
};

struct FetchArguments {
  std::vector<FetchArgument> words;  // sites that differ only in these can share an event
  std::vector<FetchArgument> blocks;
  // If there are any, the last is an end mark of no capture: a short text that is always readable.
  // It shows whether the one before it was cut, or was never stored.
  std::vector<FetchArgument> texts;
};

// The plan has passed plan::Validate().
absl::StatusOr<FetchArguments> ToFetchArguments(const internal::FetchPlan& plan);

}  // namespace tracerd::tracefs

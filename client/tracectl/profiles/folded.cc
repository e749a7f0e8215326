#include <fmt/format.h>

#include <algorithm>

#include "client/profile/fold.h"
#include "client/tracectl/profiles/formats.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

std::string Part(std::string_view name) {
  std::string part = name.empty() ? "[unknown]" : Printable(name);
  std::ranges::replace(part, ';', ':');
  return part;
}

}  // namespace

std::string FoldedText(const profile::Profile& profile) {
  const std::vector<uint32_t> shown = profile.ShownSeries();
  std::string text;
  for (const uint32_t index : shown) {
    const profile::Series& series = profile.series()[index];
    for (const profile::FoldedStack& stack : Fold(profile, {&index, 1})) {
      if (shown.size() > 1) text += Part(series.Name()) + ";";
      text += Part(stack.comm);
      for (const std::string_view function : stack.functions) text += ";" + Part(function);
      text += fmt::format(" {}\n", series.even ? stack.amount.count : stack.amount.weight);
    }
  }
  return text;
}

}  // namespace tracerd::tracectl

#include "client/tracectl/calls/specs.h"

#include <algorithm>
#include <utility>

#include "client/profile/profile.h"
#include "lib/base/text.h"
#include "lib/spec/probe.h"

namespace tracerd::tracectl {
namespace {

using Kind = spec::Expression::Kind;

// Functions that begin with "lib" mostly go on with '_', as libusb_init does.
bool NamesLibrary(std::string_view word) {
  if (word.find_first_of(" @") != std::string_view::npos || IsGlob(word)) return false;
  return word.starts_with('/') || word.find(".so") != std::string_view::npos ||
         (word.starts_with("lib") && word.find('_') == std::string_view::npos);
}

bool NeedsReturn(const spec::Expression& expression) {
  return expression.kind == Kind::kReturned || expression.kind == Kind::kDuration ||
         std::ranges::any_of(expression.operands, NeedsReturn);
}

absl::StatusOr<spec::Probe> ParseWord(const std::string& word) {
  ASSIGN_OR_RETURN(spec::Probe probe, spec::ParseProbe(word));
  if (probe.name.empty() && probe.place.kind == spec::Place::Kind::kEntry) return probe;
  return InvalidArgument("USAGE", Quoted(word) +
                                      " is not a function or a glob of functions\n  'tracectl "
                                      "trace' takes named probes, lines and returns");
}

void AddSpecs(spec::Probe entry, std::vector<std::string>& specs) {
  spec::Probe exit{.place = entry.place};
  exit.place.kind = spec::Place::Kind::kReturn;
  const spec::Argument call{.value = {Kind::kCall}};
  exit.arguments = {call};
  for (spec::Argument& argument : std::exchange(entry.arguments, {call})) {
    if (argument.value.kind == Kind::kReturned && argument.name.empty()) argument.name = "retval";
    (NeedsReturn(argument.value) ? exit : entry).arguments.push_back(std::move(argument));
  }
  for (const spec::Probe* probe : {&entry, &exit}) {
    std::string text = spec::Spell(*probe);
    if (std::ranges::count(specs, text) == 0) specs.push_back(std::move(text));
  }
}

}  // namespace

absl::StatusOr<std::vector<std::string>> CallSpecs(const std::vector<std::string>& words,
                                                   bool library) {
  std::vector<std::string> sources;
  std::vector<spec::Probe> probes;
  for (const std::string& word : words) {
    if (library && NamesLibrary(word)) {
      sources.push_back("plt/" + std::string(profile::BaseName(word)));
    } else {
      ASSIGN_OR_RETURN(probes.emplace_back(), ParseWord(word));
    }
  }
  if (probes.empty() && !library) {
    return InvalidArgument("USAGE",
                           "calls needs a GLOB or --library\n  see 'tracectl calls --help'");
  }
  if (probes.empty()) probes.push_back({.place = {.function = "*"}});
  if (sources.empty()) sources.emplace_back(library ? "plt" : "");
  std::vector<std::string> specs;
  for (const spec::Probe& probe : probes) {
    for (const std::string& source : sources) {
      spec::Probe each = probe;
      if (each.place.source.empty()) each.place.source = source;
      AddSpecs(std::move(each), specs);
    }
  }
  return specs;
}

}  // namespace tracerd::tracectl

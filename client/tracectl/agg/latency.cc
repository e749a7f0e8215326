#include "client/tracectl/agg/latency.h"

#include <algorithm>
#include <string_view>

#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

constexpr std::string_view kReturn = "%return";

// The first space that is not within a C++ or Rust name.
size_t EndOfPlace(std::string_view text) {
  int depth = 0;
  bool is_quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const std::string_view before = text.substr(0, i), rest = text.substr(i);
    if (before.ends_with("operator")) {
      i += std::min(rest.find_first_not_of(rest[0] == ' ' ? " " : "<>=-"), rest.size());
      if (i == text.size()) break;
    }
    is_quoted ^= text[i] == '"';
    if (is_quoted) continue;
    depth += text[i] == '(' || text[i] == '<' ? 1 : text[i] == ')' || text[i] == '>' ? -1 : 0;
    const bool qualifies =
        before.ends_with(')') &&
        (rest == " const" || rest.starts_with(" const ") || rest.starts_with(" const%"));
    if (text[i] == ' ' && depth <= 0 && !qualifies) return i;
  }
  return text.size();
}

bool IsFact(std::string_view name) {
  constexpr std::string_view kFacts[] = {"probe", "pid",       "tid", "comm",    "cpu",
                                         "ppid",  "uid",       "exe", "cmdline", "ancestors",
                                         "unit",  "container", "pod"};
  return name.starts_with("task.") || std::ranges::count(kFacts, name) != 0;
}

// Whether one of a spec's arguments has that name.
bool Captures(std::string_view arguments, std::string_view name) {
  return std::ranges::any_of(Split(arguments, ' '), [&](std::string_view argument) {
    if (argument == "$params" || argument == "$vars" || argument == "$locals") {
      return name != "retval" && name != "duration";
    }
    argument = argument.substr(0, argument.find_first_of("=:"));
    return argument != "$retval" && argument.substr(argument.find_last_of("$.>") + 1) == name;
  });
}

// Turns "request->method:string" into "method=request->method:string", as a spec would name it.
std::string Named(const std::string& wanted) {
  const std::string value = wanted.substr(0, wanted.find(':'));
  const std::string name = value.substr(value.find_last_of("$.>") + 1);
  const bool is_expression = value != wanted || value.find("->") != std::string::npos;
  const bool is_clear =
      wanted.find('=') == std::string::npos && wanted.find("::") == std::string::npos;
  return is_expression && is_clear && IsIdentifier(name) ? name + "=" + wanted : wanted;
}

// `wanted` is such as "size", "$retval" or "id=request->id".
void Capture(const std::string& wanted, std::string& arguments) {
  const bool has_expression = wanted.find('=') != std::string::npos;
  std::string name = wanted.substr(0, wanted.find_first_of(has_expression ? "=" : ".["));
  if (name.starts_with('$')) name.erase(0, 1);
  if ((!has_expression && IsFact(wanted)) || Captures(arguments, name)) return;
  const bool is_special = name == "retval" || name == "duration";
  arguments += " " + (has_expression ? wanted : is_special ? name + "=$" + name : name);
}

std::string SpecFor(std::string_view function, const client::Aggregation& aggregation) {
  function = Trim(function);
  std::string place(function.substr(0, EndOfPlace(function)));
  std::string arguments(function.substr(place.size()));
  if (!place.ends_with(kReturn)) place += kReturn;
  for (const client::Measure& measure : aggregation.measures) Capture(measure.field, arguments);
  for (const std::string& name : aggregation.by) Capture(name, arguments);
  return place + arguments;
}

// Where there is no list of the events, only the probe's own name will do.
std::string RecordedName(const std::string& function, const client::Playback& playback) {
  const std::string usual = function + "__return";
  for (const std::string& path : playback.files) {
    const auto info = client::ReadRecordingInfo(path);
    if (!info.ok()) continue;
    const auto matches = [&](const std::string& event) { return GlobMatch(usual, event); };
    if (std::ranges::any_of(info->events, matches)) return usual;
  }
  return function;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> TimeFunctions(const std::vector<std::string>& functions,
                                                       AggregateSettings& settings) {
  client::Aggregation& aggregation = settings.aggregation;
  const client::Playback& playback = settings.stream.playback;
  const bool is_live = playback.files.empty() && settings.stream.subscription.recorder.empty();
  std::vector<std::string*> names;
  for (std::string& name : aggregation.by) names.push_back(&name);
  for (client::Measure& measure : aggregation.measures) names.push_back(&measure.field);
  if (is_live) {
    for (std::string* name : names) *name = Named(*name);
  }
  std::vector<std::string> words;
  bool is_several = functions.size() > 1;
  for (const std::string& function : functions) {
    words.push_back(is_live ? SpecFor(function, aggregation) : RecordedName(function, playback));
    const std::string_view name(function.data(),
                                std::min(function.find_first_of(" (<"), function.size()));
    is_several |= IsGlob(name) && name.find("operator") == std::string_view::npos;
  }
  for (std::string* name : names) {
    const size_t equals = name->find('=');
    if (equals != std::string::npos && !is_live) {
      return InvalidArgument("USAGE", Quoted(*name) + " cannot be captured in what is recorded");
    }
    *name = name->substr(0, equals);
  }
  if (is_several && std::ranges::count(aggregation.by, "probe") == 0) {
    aggregation.by.insert(aggregation.by.begin(), "probe");
  }
  return words;
}

}  // namespace tracerd::tracectl

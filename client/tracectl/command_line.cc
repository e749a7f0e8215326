#include "client/tracectl/command_line.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <utility>

#include "client/tracectl/hosts.h"
#include "client/tracectl/output/table.h"
#include "lib/base/text.h"
#include "tracerd/client/client.h"

namespace tracerd::tracectl {
namespace {

using Arguments = std::vector<std::string>;

constexpr std::string_view kOverview =
    R"(Usage: tracectl [--socket PATH | --host HOST:PORT...] VERB [OPTIONS] ...

Name a place in a program or the kernel, and see every hit with its values.

Verbs:
{}
Options:
{}
Examples:
  tracectl trace -x ./prog 'parse buf:string length' -- ./prog
  tracectl trace syscalls:sys_enter_openat -p 1234
  tracectl trace --help

The exit status is that of the -- COMMAND, where there is one. Otherwise it is 0,
or 124 if --duration ran out before --count. A failure of tracectl's own is 125.
)";

absl::Status UsageError(std::string_view message, const Verb* verb) {
  return InvalidArgument("USAGE", fmt::format("{}\n  see 'tracectl {}--help'", message,
                                              verb != nullptr ? verb->name + " " : ""));
}

std::string OptionsHelp(const std::vector<Option>& options) {
  constexpr size_t kNamesWidth = 26;
  std::string text;
  for (const Option& option : options) {
    const std::string names = fmt::format("{}", fmt::join(Split(option.names, ','), ", "));
    std::string head = (names.starts_with("--") ? "    " : "") + names + " " + option.value_name;
    if (head.size() > kNamesWidth) text += "  " + std::exchange(head, "") + "\n";
    text += fmt::format("  {:{}}  {}\n", head, kNamesWidth, option.help);
  }
  return text;
}

std::string Overview(std::span<const Verb> verbs, const std::vector<Option>& options) {
  std::vector<Row> rows;
  for (const Verb& verb : verbs) rows.push_back({verb.name, verb.summary});
  return fmt::format(kOverview, FormatTable(rows, "  "), OptionsHelp(options));
}

std::string VerbHelp(const Verb& verb, const std::vector<Option>& options) {
  return fmt::format("Usage: {}\n\n{}.\n\nOptions:\n{}{}", UsageOf(verb), verb.summary,
                     OptionsHelp(options), verb.notes);
}

absl::Status UnknownOption(const std::string& word, const std::vector<Option>& options,
                           const Verb* verb) {
  Arguments names;
  for (const Option& option : options) {
    for (const std::string_view name : Split(option.names, ',')) {
      if (name.starts_with("--")) names.emplace_back(name);
    }
  }
  const std::string name = word.substr(0, word.find('='));
  return UsageError("unknown option " + Quoted(name) + DidYouMean(name, names), verb);
}

absl::Status Apply(const Option& option, const CLI::Option& parsed) {
  const bool is_flag = option.value_name.empty();
  if (parsed.count() > 1 && !option.repeats && !is_flag) {
    return InvalidArgument("USAGE", "it can be given only once");
  }
  for (const std::string& value : parsed.results()) {
    if (!is_flag && value.empty() && !option.value_name.starts_with('[')) return EmptyValue();
    RETURN_IF_ERROR(option.set(value));
  }
  return absl::OkStatus();
}

// CLI11 says "--pid: 1 required PID missing".
std::string Reworded(const std::string& message) {
  const size_t mark = message.find(": 1 required ");
  return mark == std::string::npos ? message : message.substr(0, mark) + ": it needs a value";
}

// Returns the other arguments. Without a verb, options end at the first of those.
absl::StatusOr<Arguments> ParseOptions(Arguments arguments, const std::vector<Option>& options,
                                       const Verb* verb) {
  // Words are taken as extras, since CLI11 would split a positional such as "[a,b]" into a list.
  CLI::App app;
  app.set_help_flag();
  app.allow_extras()->prefix_command(verb == nullptr);
  std::vector<const CLI::Option*> parsed;
  parsed.reserve(options.size());
  for (const Option& option : options) {
    CLI::Option* added = option.value_name.empty()
                             ? app.add_flag(option.names)->disable_flag_override()
                             : app.add_option(option.names)->take_all();
    if (option.value_name.ends_with("...")) added->expected(1, -1)->allow_extra_args();
    if (option.value_name.starts_with('[')) added->expected(0, 1);
    parsed.push_back(added);
  }
  // CLI11 would take the word after "--unit=" for its value.
  for (const std::string& word : arguments) {
    if (word.starts_with("--") && word.find('=') == word.size() - 1) {
      return WithContext(EmptyValue(), Printable(word));
    }
  }
  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::ParseError& error) {
    return UsageError(Reworded(error.what()), verb);
  }
  const Arguments rest = app.remaining();
  for (const std::string& word : rest) {
    if (word.size() > 1 && word[0] == '-') return UnknownOption(word, options, verb);
    if (verb == nullptr) break;
  }
  for (size_t i = 0; i < options.size(); ++i) {
    RETURN_IF_ERROR(WithContext(Apply(options[i], *parsed[i]), parsed[i]->get_name()));
  }
  return rest;
}

absl::StatusOr<const Verb*> FindVerb(const std::string& name, std::span<const Verb> verbs) {
  Arguments names;
  for (const Verb& verb : verbs) {
    if (verb.name == name) return &verb;
    names.push_back(verb.name);
  }
  return UsageError("unknown verb " + Quoted(name) + DidYouMean(name, names), nullptr);
}

// Removes "--" and returns what follows it.
std::optional<Arguments> TakeTail(Arguments& arguments) {
  const auto mark = std::ranges::find(arguments, "--");
  if (mark == arguments.end()) return std::nullopt;
  Arguments tail(mark + 1, arguments.end());
  arguments.erase(mark, arguments.end());
  return tail;
}

absl::Status PlaceWords(const Verb& verb, Arguments words, const std::optional<Arguments>& tail,
                        Invocation& invocation) {
  if (tail && verb.takes_command) {
    if (tail->empty()) return UsageError("no command follows '--'", &verb);
    invocation.command = *tail;
  } else if (tail) {
    words.insert(words.end(), tail->begin(), tail->end());
  }
  if (words.size() < verb.words.least) {
    return UsageError(verb.name + " needs " + verb.words.usage, &verb);
  }
  if (words.size() > verb.words.most) {
    return UsageError("unexpected argument " + Quoted(words[verb.words.most]), &verb);
  }
  invocation.words = std::move(words);
  return absl::OkStatus();
}

absl::Status CheckFormat(const std::string& format, const Verb& verb) {
  if (format == "text" || format == "json" || std::ranges::count(verb.formats, format) != 0) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "USAGE",
      fmt::format("--format: {} is {}; to name a file for a stream, use --output", Quoted(format),
                  verb.formats.empty() ? "neither text nor json"
                                       : "none of text, json, " + Join(verb.formats, ", ")));
}

}  // namespace

Invocation NewInvocation() {
  const char* named = secure_getenv("TRACECTL_SOCKET");
  if (named == nullptr || *named == '\0') return {};
  return {.socket = named};
}

std::vector<Option> CommonOptions(Invocation& invocation, bool& help) {
  const auto set_socket = [&](const std::string& path) {
    invocation.socket = path;
    return absl::OkStatus();
  };
  const auto set_format = [&](const std::string& format) {
    invocation.format = format;
    invocation.json = format == "json";
    return absl::OkStatus();
  };
  const auto check_socket = [](const Invocation& given) {
    if (given.hosts.empty() || given.socket == NewInvocation().socket) return absl::OkStatus();
    return InvalidArgument("USAGE", "--socket cannot go with --host\n  leave out one or the other");
  };
  return std::vector<Option>{
             {"-o,--format", "text|json", "The form of the output; JSON is one object per line",
              set_format, true},
             {"--socket", "PATH",
              fmt::format("Default: $TRACECTL_SOCKET, then {}", client::kDefaultSocket), set_socket,
              true, check_socket}} +
         HostOptions(invocation) + std::vector{Flag("-h,--help", "Show this help", help)};
}

std::string UsageOf(const Verb& verb) {
  return fmt::format("tracectl {} [OPTIONS]{}{}{}", verb.name, verb.words.usage.empty() ? "" : " ",
                     verb.words.usage, verb.takes_command ? " [-- COMMAND...]" : "");
}

absl::StatusOr<CommandLine> ParseCommandLine(Arguments arguments, std::span<const Verb> verbs) {
  CommandLine line{.invocation = NewInvocation()};
  bool help = false, version = false;
  std::vector<Option> common = CommonOptions(line.invocation, help);
  const auto first = common + std::vector{Flag("--version", "Show the version", version)};

  const std::optional<Arguments> tail = TakeTail(arguments);
  ASSIGN_OR_RETURN(arguments, ParseOptions(arguments, first, nullptr));
  if (version) return CommandLine{.text = "tracectl " TRACERD_VERSION "\n"};
  if (!arguments.empty() && arguments[0] == "help") {
    help = true;
    arguments.erase(arguments.begin());
  }
  if (arguments.empty() && help) return CommandLine{.text = Overview(verbs, first)};
  if (arguments.empty()) return UsageError("name a verb, such as trace or status", nullptr);

  ASSIGN_OR_RETURN(line.verb, FindVerb(arguments[0], verbs));
  for (const std::string& format : line.verb->formats) common[0].value_name += "|" + format;
  const std::vector<Option> options = line.verb->options + common;
  ASSIGN_OR_RETURN(arguments,
                   ParseOptions({arguments.begin() + 1, arguments.end()}, options, line.verb));
  if (help) return CommandLine{.text = VerbHelp(*line.verb, options)};
  RETURN_IF_ERROR(CheckFormat(line.invocation.format, *line.verb));
  RETURN_IF_ERROR(PlaceWords(*line.verb, std::move(arguments), tail, line.invocation));
  for (const Option& option : options) {
    if (option.finish) RETURN_IF_ERROR(option.finish(line.invocation));
  }
  return line;
}

}  // namespace tracerd::tracectl

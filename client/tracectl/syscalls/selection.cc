#include "client/tracectl/syscalls/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <set>

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/syscalls/table.h"

namespace tracerd::tracectl {
namespace {

using syscalls::kClassNames;
using syscalls::Signature;

bool Consume(std::string_view& word, char prefix) {
  const bool found = word.starts_with(prefix);
  if (found) word.remove_prefix(1);
  return found;
}

std::string Any(const std::vector<std::string>& tests) { return "(" + Join(tests, " || ") + ")"; }

// Calls, as a class if that is how they were named, which the daemon tests in one step.
struct Choice {
  uint32_t classes = 0;
  std::set<int32_t> numbers;

  bool empty() const { return classes == 0 && numbers.empty(); }

  std::string Test() const {
    std::vector<std::string> tests;
    if (classes != 0) tests.push_back(fmt::format("class & {}", classes));
    for (const int32_t number : numbers) tests.push_back(fmt::format("name == {}", number));
    return Any(tests);
  }
};

uint32_t ClassNamed(std::string_view name) {
  const auto* found = std::ranges::find(kClassNames, name == "net" ? "network" : name);
  return found == kClassNames.end() ? 0 : uint32_t{1} << (found - kClassNames.begin());
}

// "stat" is the call, and "%stat" its class.
absl::Status Choose(std::string_view word, Choice& choice) {
  bool found = false;
  for (const Signature& call : syscalls::AllSignatures()) {
    if (!GlobMatch(word, call.name)) continue;
    choice.numbers.insert(call.number);
    found = true;
  }
  if (found) return absl::OkStatus();
  const uint32_t bit = ClassNamed(word.substr(word.starts_with('%') ? 1 : 0));
  choice.classes |= bit;
  if (bit != 0) return absl::OkStatus();
  std::vector<std::string> classes(kClassNames.begin(), kClassNames.end());
  // Without its mark, that is the name of a call.
  std::ranges::replace(classes, std::string("stat"), std::string("%stat"));
  return InvalidArgument("USAGE",
                         fmt::format("no system call or class {} {}{}\n  the classes are {}",
                                     IsGlob(word) ? "matches" : "is named", Quoted(word),
                                     DidYouMean(word, CallWords()), Join(classes, ", ")));
}

absl::StatusOr<int> ParseError(std::string_view word) {
  if (const auto number = ParseInteger<int>(word); number > 0 && syscalls::ErrnoOf(-*number) != 0) {
    return *number;
  }
  std::string name(word);
  for (char& c : name) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  if (name == "EWOULDBLOCK") return EWOULDBLOCK;  // these two have another name as well
  if (name == "ENOTSUP") return ENOTSUP;
  std::vector<std::string> names;
  for (int error = 1; error < syscalls::kErrnoLimit; ++error) {
    if (syscalls::ErrnoName(error).empty()) continue;
    if (names.emplace_back(syscalls::ErrnoName(error)) == name) return error;
  }
  return InvalidArgument("USAGE", "--errno: " + Quoted(word) + " is no error" +
                                      DidYouMean(name, names) +
                                      "\n  give a name such as ENOENT, a number, or 'any'");
}

absl::StatusOr<std::string> ErrorTest(const std::vector<std::string>& words) {
  std::vector<std::string> wanted;
  std::vector<std::string> unwanted;
  for (std::string_view word : words) {
    const bool negated = Consume(word, '!');
    if (word == "any") {
      wanted.emplace_back(negated ? "errno == 0" : "errno != 0");
      continue;
    }
    ASSIGN_OR_RETURN(const int error, ParseError(word));
    (negated ? unwanted : wanted).push_back(fmt::format("errno == {}", error));
  }
  const std::string test = wanted.empty() ? "errno != 0" : Any(wanted);
  return unwanted.empty() ? test : test + " && !" + Any(unwanted);
}

// A glob that says nothing of where it starts matches the end of a path, from a '/' on.
std::string PathTest(const std::vector<std::string>& globs) {
  std::vector<std::string> tests;
  for (const std::string& glob : globs) {
    std::string literal;
    for (const unsigned char c : glob) {
      const bool plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
      literal += plain ? std::string(1, static_cast<char>(c)) : fmt::format("\\x{:02x}", c);
    }
    for (const char* field : {"file", "file2"}) {
      tests.push_back(fmt::format(R"({} ~ "{}")", field, literal));
      if (glob.starts_with('/') || glob.starts_with('*')) continue;
      tests.push_back(fmt::format(R"({} ~ "*/{}")", field, literal));
    }
  }
  return R"((file != "" || file2 != "") && )" + Any(tests);
}

}  // namespace

std::vector<std::string> CallWords() {
  std::vector<std::string> words;
  for (const Signature& call : syscalls::AllSignatures()) words.emplace_back(call.name);
  for (const std::string_view name : kClassNames) words.push_back("%" + std::string(name));
  return words;
}

absl::StatusOr<CallFilter> MakeCallFilter(const CallSelection& selection) {
  Choice wanted;
  Choice unwanted;
  for (const std::string& list : selection.words) {
    if (Split(list, ',').empty()) return InvalidArgument("USAGE", "a call's name is empty");
    for (std::string_view word : Split(list, ',')) {
      Choice& choice = Consume(word, '!') ? unwanted : wanted;
      RETURN_IF_ERROR(Choose(word, choice));
    }
  }
  std::vector<std::string> tests;
  if (!selection.errors.empty()) {
    ASSIGN_OR_RETURN(tests.emplace_back(), ErrorTest(selection.errors));
  }
  if (selection.slower_than) {
    tests.push_back(
        fmt::format("!missing(result) && duration >= {}", selection.slower_than->count()));
  }
  if (!selection.paths.empty()) tests.push_back(PathTest(selection.paths));

  const uint32_t signal = ClassNamed("signal");
  const bool signals = (wanted.classes & signal) != 0 ||
                       (wanted.empty() && tests.empty() && (unwanted.classes & signal) == 0);
  if (!unwanted.empty()) tests.insert(tests.begin(), "(missing(name) || !" + unwanted.Test() + ")");
  if (!wanted.empty()) tests.insert(tests.begin(), wanted.Test());
  return CallFilter{Join(tests, " && "), signals};
}

}  // namespace tracerd::tracectl

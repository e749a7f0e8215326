#include "lib/symbols/resolve/global_place.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "lib/base/text.h"
#include "lib/symbols/resolve/search.h"
#include "lib/symbols/source/names.h"

namespace tracerd::symbols {
namespace {

constexpr uint64_t kPageBytes = 4096;

// gcc calls a function's static `count` "count.3".
std::string PlainName(const Symbol& symbol) {
  if (IsMangled(symbol.name)) return Demangle(symbol.name);
  const size_t dot = symbol.name.rfind('.');
  const bool numbered = dot != std::string_view::npos &&
                        symbol.name.find_first_not_of("0123456789", dot + 1) == std::string::npos;
  return std::string(numbered ? symbol.name.substr(0, dot) : symbol.name);
}

// By address. Those with exactly that name hide the others, and a global one hides the local ones.
std::map<uint64_t, Symbol> SymbolsNamed(Program& program, const std::string& name) {
  std::map<int, std::map<uint64_t, Symbol>> by_rank;
  const std::string scoped = "::" + name;
  for (const auto& symbols : {program.symbols().data(), program.symbols().code()}) {
    for (const Symbol& symbol : symbols) {
      // That spares demangling nearly all of them.
      if (symbol.name.find(name.substr(name.rfind(':') + 1)) == std::string_view::npos) continue;
      const std::string plain = PlainName(symbol);
      const bool exact = symbol.name == name || plain == name;
      if (!exact && !plain.ends_with(scoped)) continue;
      by_rank[!exact ? 2 : symbol.global ? 0 : 1].emplace(symbol.address, symbol);
    }
  }
  return by_rank.empty() ? std::map<uint64_t, Symbol>() : by_rank.begin()->second;
}

absl::StatusOr<Answered> Describe(Subject subject, const std::string& name,
                                  const std::map<uint64_t, Symbol>& found) {
  Program& program = *subject.program;
  const auto segments = program.binary().elf()->segments();
  const auto first = std::ranges::find(segments, Elf64_Word{PT_LOAD}, &GElf_Phdr::p_type);
  struct stat file {};
  if (first == segments.end() || fstat(subject.file.get(), &file) != 0) {
    return DamagedFile(subject.name.path, "it has no segment to load");
  }
  if (found.size() > 1) {
    return InvalidArgument("AMBIGUOUS_PLACE",
                           fmt::format("{} has {} variables named {}\n  write the whole name as "
                                       "`nm` shows it, or mem:ADDRESS",
                                       program.title(), found.size(), Quoted(name)));
  }
  const Symbol& symbol = found.begin()->second;
  internal::Answer answer;
  answer.mutable_file()->set_root(subject.name.root);
  answer.mutable_file()->set_path(subject.name.path);
  internal::Global& global = *answer.mutable_global();
  global.set_inode(file.st_ino);
  global.set_first_offset(first->p_offset / kPageBytes * kPageBytes);
  global.set_distance(symbol.address - first->p_vaddr / kPageBytes * kPageBytes);
  global.set_size(symbol.size);
  return Answered{std::move(answer), std::move(subject.file)};
}

absl::StatusOr<std::vector<Location>> FilesToSearch(Catalog& catalog,
                                                    const internal::Question& question) {
  if (!question.scope().file().empty()) {
    ASSIGN_OR_RETURN(const Subject subject, ChooseSubject(catalog, question, {}));
    return std::vector{subject.name};
  }
  std::vector<Location> files;
  for (const internal::TargetFiles& target : question.targets()) {
    if (!target.program().empty()) files.push_back({target.root(), target.program()});
  }
  for (const internal::TargetFiles& target : question.targets()) {
    for (const std::string& path : target.libraries()) files.push_back({target.root(), path});
  }
  return files;
}

}  // namespace

absl::StatusOr<Answered> AnswerGlobal(Catalog& catalog, const internal::Question& question) {
  const std::string& name = question.text();
  ASSIGN_OR_RETURN(const std::vector<Location> files, FilesToSearch(catalog, question));
  std::vector<std::string> others;
  for (const Location& file : files) {
    const absl::StatusOr<std::shared_ptr<Program>> program = catalog.Peek(file);
    if (!program.ok()) continue;
    if (!SymbolsNamed(**program, name).empty()) {
      ASSIGN_OR_RETURN(Subject subject, catalog.UserFile(file));
      const std::map<uint64_t, Symbol> found = SymbolsNamed(*subject.program, name);
      if (!found.empty()) return Describe(std::move(subject), name, found);
    }
    if (&file != &files.front()) continue;
    for (const Symbol& symbol : (*program)->symbols().data()) others.push_back(PlainName(symbol));
  }
  const std::string near = DidYouMean(name, others);
  return NotFound(
      "NO_SUCH_VARIABLE",
      fmt::format("no global variable {} in {}{}", Quoted(name),
                  question.scope().file().empty() ? "the target's program or its libraries"
                                                  : Quoted(question.scope().file()),
                  near.empty() ? "\n  it needs a symbol, and cannot be thread-local" : near));
}

}  // namespace tracerd::symbols

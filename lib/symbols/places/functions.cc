#include "lib/symbols/places/functions.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "lib/base/text.h"
#include "lib/symbols/places/copies.h"
#include "lib/symbols/source/entries.h"

namespace tracerd::symbols {
namespace {

constexpr int kOwnSymbol = 100;  // above any score of a NameQuery

// The linker's name for a function, where the debug data or a symbol gives it.
std::string_view SymbolOf(Program& program, const DebugCopy& copy) {
  const std::string_view linkage = LinkageNameOf(copy.die);
  if (!linkage.empty() || copy.inlined()) return linkage;
  const Symbol* symbol = program.symbols().StartingAt(StartOf(copy.die).value_or(0));
  return symbol != nullptr ? SplitSymbol(symbol->name, false).stem : "";
}

class Finder {
 public:
  Finder(Program& program, const NameQuery& query, std::string_view source)
      : program_(program),
        query_(query),
        path_(WithoutSignature(query.text()), NameQuery::Mode::kName, program.go()),
        source_(source) {}

  std::vector<Function> Run() {
    const auto may_match = [&](std::string_view name) {
      return program_.kernel() && !query_.qualified() ? query_.MatchesPlain(name)
                                                      : query_.MayMatch(name);
    };
    for (const DebugFunction* function : program_.index().Functions(may_match)) Consider(*function);
    for (const Symbol& symbol : program_.symbols().code()) Consider(symbol);
    std::vector<Function> functions;
    for (auto& [name, function] : found_) {
      function.name = name;
      std::erase_if(function.copies,
                    [&](const CodeCopy& copy) { return resolvers_.contains(copy.address); });
      KeepOneCopyOfEachCall(program_, function.copies);
      if (!function.copies.empty() || function.indirect) functions.push_back(std::move(function));
    }
    return functions;
  }

 private:
  // Only the best matches are kept.
  Function* Accept(int score, const std::string& name) {
    if (score == 0 || score < best_) return nullptr;
    if (score > std::exchange(best_, score)) found_.clear();
    return &found_[name];
  }

  bool InSource(const DebugCopy& copy) {
    return source_.empty() ||
           SourceMatches(source_, program_.paths().DeclarationOf(copy.die).file) ||
           SourceMatches(source_, StringOf(UnitOf(copy.die), DW_AT_name));
  }

  void AddCopies(const DebugFunction& from, Function& to) {
    for (const DebugCopy& copy : from.copies) {
      if (const auto code = DescribeCopy(program_, copy)) to.copies.push_back(*code);
    }
  }

  void Consider(const DebugFunction& function) {
    const DebugCopy& first = function.copies.front();
    if (function.plain && query_.Score(function.name) == 0) return;
    const std::string name = NameOf(program_, first);
    int score = query_.Score(name);
    // A signature may be written with the typedefs of the source, which mangling does not keep.
    if (score == 0 && path_.text() != query_.text() && path_.Score(name) != 0) {
      score = query_.Score(DeclaredName(first.die));
    }
    if (score == 0 || !InSource(first)) return;
    if (Function* found = Accept(score, name)) AddCopies(function, *found);
  }

  void Consider(const Symbol& symbol) {
    if (!query_.MayMatch(symbol.name)) return;
    const SymbolName split = SplitSymbol(symbol.name, program_.go());
    const bool by_symbol =
        symbol.name == query_.text() && (split.stem != symbol.name || IsMangled(symbol.name));
    if (!by_symbol && (split.piece == Piece::kCold || split.piece == Piece::kNotCalled ||
                       !query_.MayMatch(split.stem) ||
                       (query_.is_glob() && symbol.kind == Symbol::Kind::kLabel))) {
      return;
    }
    const std::string name =
        by_symbol ? ReadableSymbol(symbol.name, program_.go()) : Demangle(split.stem);
    const int score = by_symbol ? kOwnSymbol : query_.Score(name);
    if (score == 0) return;
    CodeCopy copy = DescribeCopy(program_, symbol);
    if (by_symbol && copy.piece == Piece::kPart) copy.piece = Piece::kWhole;
    const bool in_source =
        source_.empty() || symbol.version == source_ ||
        (copy.debug ? InSource(*copy.debug)
                    : !symbol.source.empty() && SourceMatches(source_, symbol.source));
    Function* found = in_source ? Accept(score, name) : nullptr;
    if (found == nullptr) return;
    if (symbol.kind == Symbol::Kind::kIndirect) return AddImplementations(symbol, *found);
    found->copies.push_back(copy);
    // A library's public name is often an alias, and its debug data knows only the inner name.
    if (copy.debug && symbol.global && symbol.name == name && !query_.is_glob()) {
      if (const auto* aliased = program_.index().FunctionOf(copy.debug->die)) {
        AddCopies(*aliased, *found);
      }
    }
  }

  void AddImplementations(const Symbol& resolver, Function& function) {
    function.indirect = true;
    resolvers_.insert(resolver.address);
    for (const uint64_t address : ImplementationsOf(program_, resolver.address)) {
      function.copies.push_back(DescribeCopy(program_, Symbol{.address = address}));
    }
  }

  Program& program_;
  const NameQuery& query_;
  NameQuery path_;
  std::string_view source_;
  int best_ = 0;
  std::map<std::string, Function> found_;
  std::set<uint64_t> resolvers_;
};

// A suggestion is as qualified as what was typed: "sned" is near "send", not "net::Conn::send".
std::string SuggestFunctions(std::string_view name, std::vector<std::string> names, bool go) {
  const std::string_view separator = go ? "." : "::";
  const std::string_view typed = WithoutSignature(name);
  const size_t parts = SplitOutsideBrackets(typed, separator).size();
  for (std::string& each : names) {
    if (each.find(separator) == std::string::npos) continue;
    const std::vector<std::string_view> all = SplitOutsideBrackets(each, separator);
    if (all.size() > parts) each.erase(0, all[all.size() - parts].data() - each.data());
  }
  return DidYouMean(typed, names);
}

// What exists if less is asked for, or else the near names.
std::string AdviceFor(Program& program, std::string_view name, std::string_view source) {
  if (!source.empty() && !FindFunctions(program, name, "").functions.empty()) {
    return "\n  it is defined elsewhere; `tracectl functions` shows where";
  }
  if (const std::string_view path = WithoutSignature(name); path != name) {
    const FunctionMatches overloads = FindFunctions(program, path, source);
    if (!overloads.functions.empty())
      return "\n  its overloads are " + ListNames(overloads.functions);
  }
  std::vector<std::string> names = FunctionNames(program.symbols().code(), program.go());
  program.index().Functions([&](std::string_view each) {
    names.emplace_back(each);
    return false;
  });
  std::string advice = SuggestFunctions(name, std::move(names), program.go());
  const auto& pointers =
      program.kernel() ? std::map<uint64_t, LoadedPointer>() : program.binary().loaded_pointers();
  if (std::ranges::any_of(pointers, [&](const auto& each) { return each.second.symbol == name; })) {
    advice += "\n  it calls that function in a library; name the library with -x, as in -x libc";
  }
  if (!advice.empty()) return advice;
  const std::string debug = program.DebugAdvice();
  advice = "\n  `tracectl functions` lists those that it has";
  return debug.empty() ? advice : advice + "\n  without debug data, some are unknown: " + debug;
}

}  // namespace

std::string ListNames(std::span<const Function> functions) {
  constexpr size_t kMost = 8;
  std::vector<std::string> names;
  for (const Function& each : functions.first(std::min(kMost, functions.size()))) {
    names.push_back(Quoted(each.name));
  }
  return Join(names, ", ") + (functions.size() > kMost ? ", ..." : "");
}

std::string LeftOut(std::span<const Function> functions, const absl::Status& first_error) {
  const std::string message = MessageOf(first_error);
  return fmt::format("left out {} of the functions that match: {} ({})", functions.size(),
                     ListNames(functions), message.substr(0, message.find('\n')));
}

std::string NameOf(Program& program, const DebugCopy& copy) {
  const DebugFunction* function = program.index().FunctionOf(copy.die);
  const std::string_view name = StringOf(copy.die, DW_AT_name);
  if (function != nullptr && function->plain) return std::string(name);
  std::string_view symbol = SymbolOf(program, copy);
  for (size_t i = 0; symbol.empty() && function != nullptr && i < function->copies.size(); ++i) {
    if (!function->copies[i].inlined()) symbol = SymbolOf(program, function->copies[i]);
  }
  if (symbol.empty()) return DeclaredName(copy.die);
  return IsMangled(symbol) ? Demangle(symbol) : std::string(name);
}

FunctionMatches FindFunctions(Program& program, std::string_view name, std::string_view source) {
  FunctionMatches matches;
  // Only C++, Rust and Go have names with the characters of a glob, and those have brackets too.
  if (!IsGlob(name) || name.find_first_of("(<[") != std::string_view::npos ||
      name.find("operator") != std::string_view::npos) {
    const NameQuery query(name, NameQuery::Mode::kName, program.go());
    matches.functions = Finder(program, query, source).Run();
  }
  if (matches.functions.empty() && IsGlob(name)) {
    const NameQuery query(name, NameQuery::Mode::kGlob, program.go());
    matches = {Finder(program, query, source).Run(), true};
  }
  return matches;
}

bool NamesAFunction(std::span<const Symbol> symbols, std::string_view name, bool go) {
  const NameQuery exact(name, NameQuery::Mode::kName, go);
  const NameQuery glob(name, NameQuery::Mode::kGlob, go);
  const bool by_glob = IsGlob(name);
  return std::ranges::any_of(symbols, [&](const Symbol& symbol) {
    if (symbol.name == name) return true;
    if (!by_glob && !exact.MayMatch(symbol.name)) return false;
    const std::string readable = Demangle(SplitSymbol(symbol.name, go).stem);
    return exact.Score(readable) != 0 || (by_glob && glob.Score(readable) != 0);
  });
}

std::vector<std::string> FunctionNames(std::span<const Symbol> symbols, bool go) {
  std::vector<std::string> names;
  for (const Symbol& symbol : symbols) {
    const std::string_view stem = SplitSymbol(symbol.name, go).stem;
    names.emplace_back(IsMangled(stem) ? WithoutSignature(Demangle(stem)) : stem);
  }
  return names;
}

absl::Status UnknownFunction(Program& program, std::string_view name, std::string_view source) {
  const std::string where = source.empty() ? "" : " of " + Quoted(source);
  return NotFound("UNKNOWN_FUNCTION",
                  fmt::format("no function {}{} in {}{}", Quoted(name), where, program.title(),
                              AdviceFor(program, name, source)));
}

}  // namespace tracerd::symbols

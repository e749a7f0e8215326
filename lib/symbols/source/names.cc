#include "lib/symbols/source/names.h"

#define HAVE_DECL_BASENAME 1  // or libiberty declares one that clashes with the C library's
#include <libiberty/demangle.h>

#include <algorithm>
#include <cctype>
#include <memory>

#include "lib/base/text.h"

namespace tracerd::symbols {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr size_t kMaxSymbolBytes = 16384;
constexpr int kMaxTypeDepth = 32;

bool IsWordCharacter(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }

// Where a compiler's suffix begins. Rust's older mangling has dots of its own, before its hash.
size_t FindSuffix(std::string_view symbol) {
  const size_t hash = symbol.starts_with("_ZN") ? symbol.rfind("17h") : kNone;
  return symbol.find('.', hash == kNone ? 1 : hash);
}

// The length of the name of an operator whose signs would be taken for brackets, or zero.
size_t OperatorAt(std::string_view text, size_t at) {
  constexpr std::string_view kKeyword = "operator";
  if (text.compare(at, kKeyword.size(), kKeyword) != 0) return 0;
  for (const std::string_view sign : {"()", "<=>", "<<", ">>", "->", "<", ">", ","}) {
    if (text.substr(at + kKeyword.size()).starts_with(sign)) return kKeyword.size() + sign.size();
  }
  return 0;
}

// The positions of the characters outside all brackets, with those of the outermost brackets.
std::vector<size_t> Outside(std::string_view text) {
  std::vector<size_t> positions;
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (const size_t length = c == 'o' ? OperatorAt(text, at) : 0; length != 0) {
      at += length - 1;
      continue;
    }
    const bool arrow = c == '>' && at > 0 && text[at - 1] == '-';
    if (c == ')' || c == ']' || c == '}' || (c == '>' && !arrow)) depth = std::max(depth - 1, 0);
    if (depth == 0) positions.push_back(at);
    if (c == '(' || c == '[' || c == '{' || c == '<') ++depth;
  }
  return positions;
}

// "<Cart>::add", "<Cart as Drop>::drop" and "shop::<impl Drop for Cart>::drop" are Cart's methods.
void AddRustReceiver(std::string_view part, std::vector<std::string>& parts) {
  std::string_view type = SplitOutsideBrackets(part.substr(1, part.size() - 2), " as ").front();
  if (type.starts_with("impl ")) type = SplitOutsideBrackets(type.substr(5), " for ").back();
  for (const std::string_view each : SplitOutsideBrackets(type, "::")) parts.emplace_back(each);
}

std::string WithoutAbiTags(std::string name) {
  for (size_t at = 0; (at = name.find("[abi:", at)) != kNone;) {
    name.erase(at, std::min(name.find(']', at), name.size() - 1) - at + 1);
  }
  return name;
}

std::string CanonicalList(std::string_view types, bool loose, int depth);

// "long unsigned int" and "unsigned long" give the same.
std::string CanonicalWords(std::vector<std::string> words) {
  const auto has = [&](const char* word) { return std::ranges::count(words, word) != 0; };
  if (has("long") || has("short") || has("unsigned") || (has("signed") && !has("char"))) {
    if (!has("char")) std::erase(words, "signed");
    if (words.size() > 1) std::erase(words, "int");
    if (words.empty()) words.emplace_back("int");
  }
  std::sort(words.begin(), words.end());
  return Join(words, " ");
}

// Reads a name such as std::vector<int>::iterator from the start of `text`.
std::string TakeTypeName(std::string_view& text, bool loose, int depth) {
  size_t end = text.size();
  for (const size_t at : Outside(text)) {
    if (IsWordCharacter(text[at]) || text[at] == ':' || text[at] == '<' || text[at] == '>')
      continue;
    end = at;
    break;
  }
  std::vector<std::string> parts;
  for (const std::string_view part : SplitOutsideBrackets(text.substr(0, end), "::")) {
    if (part.empty() || part == "__cxx11" || part == "__1") continue;
    const size_t open = std::min(part.find('<'), part.size());
    std::string name(part.substr(0, open));
    const std::string arguments =
        open + 2 > part.size()
            ? ""
            : CanonicalList(part.substr(open + 1, part.size() - open - 2), loose, depth + 1);
    if (name.starts_with("basic_") && (arguments == "char" || arguments.starts_with("char,"))) {
      parts.push_back(name.substr(name.find('_') + 1));
    } else {
      parts.push_back(arguments.empty() ? name : name.append("<").append(arguments).append(">"));
    }
  }
  text.remove_prefix(end);
  return loose && !parts.empty() ? parts.back() : Join(parts, "::");
}

std::string CanonicalType(std::string_view type, bool loose, int depth) {
  std::vector<std::string> words;
  bool constant = false;
  while (!(type = Trim(type)).empty() && (IsWordCharacter(type[0]) || type[0] == ':')) {
    std::string word = TakeTypeName(type, loose, depth);
    constant |= word == "const";
    if (word != "const" && word != "struct" && word != "class" && word != "enum") {
      words.push_back(std::move(word));
    }
  }
  std::string declarator(type);
  std::erase(declarator, ' ');
  if (declarator.ends_with("const")) declarator.resize(declarator.size() - 5);
  // A parameter's own `const` is no part of a signature.
  const bool keep_const = constant && (!declarator.empty() || depth > 0);
  return CanonicalWords(std::move(words)) + (keep_const ? " const" : "") + declarator;
}

std::string CanonicalList(std::string_view types, bool loose, int depth) {
  if (depth > kMaxTypeDepth) return std::string(types);
  std::vector<std::string> list;
  for (const std::string_view each : SplitOutsideBrackets(types, ",")) {
    std::string type = CanonicalType(each, loose, depth);
    const std::string_view head = std::string_view(type).substr(0, type.find('<') + 1);
    const bool usual = head == "allocator<" || head == "char_traits<" || head == "less<" ||
                       head == "default_delete<" || head == "hash<" || head == "equal_to<";
    if (!loose || list.empty() || !usual) list.push_back(std::move(type));
  }
  return Join(list, ",");
}

}  // namespace

SymbolName SplitSymbol(std::string_view symbol, bool go) {
  if (go) return {symbol.ends_with(".abi0") ? symbol.substr(0, symbol.size() - 5) : symbol};
  const size_t dot = std::min(FindSuffix(symbol), symbol.size());
  const std::string_view suffix = symbol.substr(dot);
  SymbolName name{symbol.substr(0, dot)};
  if (suffix.empty()) return name;
  if (suffix.find(".part.") != kNone) name.piece = Piece::kPart;
  if (suffix.starts_with(".resume") || suffix.starts_with(".destroy") ||
      suffix.starts_with(".cleanup")) {
    name.piece = Piece::kResumed;
  }
  if (suffix.find(".cold") != kNone) name.piece = Piece::kCold;
  if (suffix.starts_with(".resolver") || suffix.starts_with("._omp_fn") ||
      suffix.starts_with(".__part.")) {
    name.piece = Piece::kNotCalled;
  }
  return name;
}

bool IsMangled(std::string_view symbol) {
  return symbol.starts_with("_Z") || symbol.starts_with("_R");
}

std::string Demangle(std::string_view stem) {
  std::string symbol(stem);
  if (!IsMangled(stem) || stem.size() > kMaxSymbolBytes) return symbol;
  std::unique_ptr<char, decltype(&free)> name(rust_demangle(symbol.c_str(), 0), free);
  if (!name) name.reset(cplus_demangle_v3(symbol.c_str(), DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP));
  return name ? WithoutAbiTags(name.get()) : symbol;
}

std::string ReadableSymbol(std::string_view symbol, bool go) {
  const std::string_view stem = SplitSymbol(symbol, go).stem;
  return Demangle(stem).append(symbol.substr(stem.size()));
}

std::vector<std::string_view> SplitOutsideBrackets(std::string_view text,
                                                   std::string_view separator) {
  std::vector<std::string_view> parts;
  size_t start = 0;
  for (const size_t at : Outside(text)) {
    if (at < start || !text.substr(at).starts_with(separator)) continue;
    parts.push_back(text.substr(start, at - start));
    start = at + separator.size();
  }
  parts.push_back(text.substr(start));
  return parts;
}

std::string_view WithoutSignature(std::string_view name) {
  size_t open = name.size();
  for (const size_t at : Outside(name)) {
    if (name[at] == '(' && at != 0) open = at;
    if (name[at] == ':' || name[at] == '.') open = name.size();
  }
  return name.substr(0, open);
}

QualifiedName ParseQualifiedName(std::string_view name) {
  const std::string plain = WithoutAbiTags(std::string(name));
  const std::string_view path = WithoutSignature(plain);
  QualifiedName parsed;
  if (const size_t close = plain.rfind(')'); close != kNone && close > path.size()) {
    parsed.parameters = Trim(std::string_view(plain).substr(0, close).substr(path.size() + 1));
    if (parsed.parameters == "void") parsed.parameters = "";
    parsed.qualifiers = plain.substr(close + 1);
    std::erase(parsed.qualifiers, ' ');
  }
  for (const std::string_view part : SplitOutsideBrackets(path, "::")) {
    if (part.empty() || part == "(anonymous namespace)" || part == "__cxx11" || part == "__1") {
      continue;
    }
    if (!part.starts_with('<') || !part.ends_with('>')) {
      parsed.parts.emplace_back(Trim(part));
    } else if (parsed.parts.empty() || part.starts_with("<impl ")) {
      AddRustReceiver(part, parsed.parts);
    } else {
      parsed.parts.back() += part;  // Rust's `parse::<u32>`
    }
  }
  return parsed;
}

std::string CanonicalTypes(std::string_view types, bool loose) {
  return CanonicalList(types, loose, 0);
}

}  // namespace tracerd::symbols

#include "lib/symbols/source/name_query.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "lib/base/text.h"

namespace tracerd::symbols {
namespace {

// Summed, so that a whole path counts for more than everything about a signature.
constexpr int kMatches = 1;
constexpr int kSameQualifiers = 1;
constexpr int kSameTypes = 2;
constexpr int kWholePath = 4;
constexpr int kBest = kMatches + kSameQualifiers + kSameTypes + kWholePath;

// Splits "max<int>" into "max" and "int".
std::pair<std::string_view, std::string_view> SplitTemplate(std::string_view part) {
  size_t open = part.find('<');
  if (part.starts_with("operator<")) open = part.find(" <");
  if (open == std::string_view::npos || !part.ends_with('>') || part == "operator<=>") {
    return {part, ""};
  }
  open = part.find('<', open);
  return {Trim(part.substr(0, open)), part.substr(open + 1, part.size() - open - 2)};
}

bool PartMatches(std::string_view wanted, std::string_view part) {
  if (wanted == part) return true;
  const auto [wanted_name, wanted_arguments] = SplitTemplate(wanted);
  // A local class or lambda is qualified by the whole signature of its function.
  const auto [name, arguments] = SplitTemplate(WithoutSignature(part));
  return wanted_name == name &&
         (wanted_arguments.empty() ||
          CanonicalTypes(wanted_arguments, true) == CanonicalTypes(arguments, true));
}

// "main.(*T[go.shape.int]).Run" gives "main.T.Run".
std::string PlainGoName(std::string_view name) {
  std::string plain;
  int depth = 0;
  for (const char c : name) {
    depth += static_cast<int>(c == '[');
    if (depth == 0 && c != '(' && c != ')' && c != '*') plain += c;
    depth -= static_cast<int>(c == ']');
  }
  return absl::StrReplaceAll(plain, {{"%2e", "."}});
}

// Libraries keep their version in an inline namespace that nobody writes: fmt::v9, absl::debian3.
bool LooksLikeVersion(std::string_view part) {
  return IsIdentifier(part) && !absl::ascii_isupper(part.front()) &&
         absl::ascii_isdigit(part.back());
}

// How many of the last of `parts` are matched by `wanted`, or zero.
size_t MatchedParts(std::span<const std::string> wanted, std::span<const std::string> parts) {
  auto part = parts.rbegin();
  for (auto each = wanted.rbegin(); each != wanted.rend(); ++each, ++part) {
    for (; part != parts.rend() && !PartMatches(*each, *part); ++part) {
      if (part == parts.rbegin() || !LooksLikeVersion(*part)) return 0;
    }
    if (part == parts.rend()) return 0;
  }
  return part - parts.rbegin();
}

bool IsPlain(std::string_view name) { return name.find_first_of(":(<") == std::string_view::npos; }

}  // namespace

NameQuery::NameQuery(std::string_view text, Mode mode, bool go)
    : text_(text), mode_(mode), go_(go), parsed_(ParseQualifiedName(text)) {
  if (is_glob() || parsed_.parts.empty()) return;
  const std::string last = go ? PlainGoName(text) : parsed_.parts.back();
  const std::string_view word = go ? std::string_view(last).substr(last.rfind('.') + 1)
                                   : SplitTemplate(last).first.substr(last.starts_with('~'));
  // Mangling has codes of its own for operators and for the commonest standard classes.
  if (IsIdentifier(word) && !word.starts_with("basic_") && word != "allocator") needle_ = word;
}

int NameQuery::Score(std::string_view name) const {
  if (is_glob()) return ScoreGlob(name);
  if (go_) return ScoreGo(name);
  if (IsPlain(name)) return name == text_ ? kBest : 0;
  // Rust's methods of different traits differ only in what a qualified name drops.
  if (name == text_ && name.starts_with('<')) return kBest + 1;
  return ScoreQualified(name);
}

int NameQuery::ScoreGlob(std::string_view name) const {
  if (go_ || IsPlain(name)) return GlobMatch(text_, name) ? kMatches : 0;
  if (text_.find('(') != std::string::npos) return GlobMatch(text_, name) ? kMatches : 0;
  if (GlobMatch(text_, WithoutSignature(name))) return kMatches;
  const std::vector<std::string> parts = ParseQualifiedName(name).parts;
  for (size_t skipped = 0; skipped < parts.size(); ++skipped) {
    if (GlobMatch(text_, Join(std::span(parts).subspan(skipped), "::"))) return kMatches;
  }
  return 0;
}

int NameQuery::ScoreGo(std::string_view name) const {
  if (name == text_) return kBest;
  const std::string wanted = PlainGoName(text_);
  const std::string plain = PlainGoName(name);
  // Type arguments that were given have to be the ones.
  if (text_.find('[') != std::string::npos && text_.find("[...]") == std::string::npos) return 0;
  if (plain == wanted) return kMatches + kWholePath;
  if (plain == "main." + wanted) return kMatches + kSameTypes;
  return plain.ends_with("/" + wanted) || plain.ends_with("." + wanted) ? kMatches : 0;
}

int NameQuery::ScoreQualified(std::string_view name) const {
  const QualifiedName other = ParseQualifiedName(name);
  const std::vector<std::string>& wanted = parsed_.parts;
  const bool whole = other.parts.size() == wanted.size();
  const size_t matched = MatchedParts(wanted, other.parts);
  if (matched == 0 || (matched != other.parts.size() && text_.starts_with("::"))) return 0;
  const int path = kMatches + (whole ? kWholePath : 0);
  if (!parsed_.parameters) return path + kSameTypes + kSameQualifiers;
  const auto same_types = [&](bool loose) {
    return CanonicalTypes(*parsed_.parameters, loose) == CanonicalTypes(*other.parameters, loose);
  };
  const bool same_qualifiers = parsed_.qualifiers == other.qualifiers;
  if (!other.parameters || !same_types(true) || (!parsed_.qualifiers.empty() && !same_qualifiers)) {
    return 0;
  }
  return path + (same_types(false) ? kSameTypes : 0) + (same_qualifiers ? kSameQualifiers : 0);
}

}  // namespace tracerd::symbols

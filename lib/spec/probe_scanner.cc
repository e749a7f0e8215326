#include "lib/spec/probe_scanner.h"

#include <fmt/format.h>

#include <cctype>
#include <vector>

#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::spec {
namespace {

constexpr std::string_view kOpeners = "(<[{";
constexpr std::string_view kClosers = ")>]}";

// Longer ones first, so that the first match is the whole operator.
constexpr std::string_view kOperators[] = {
    " new[]", " delete[]", " new", " delete", "<=>", "<<=", ">>=", "->*", "()", "[]", "<<", ">>",
    "<=",     ">=",        "==",   "!=",      "+=",  "-=",  "*=",  "/=",  "%=", "&=", "|=", "^=",
    "&&",     "||",        "++",   "--",      "->",  "<",   ">",   "+",   "%",  ","};

bool IsBlank(char c) { return c == ' ' || c == '\t'; }
bool IsQuote(char c) { return c == '"' || c == '\''; }
bool IsWordCharacter(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }

std::string Unescaped(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\' && i + 1 < text.size()) ++i;
    plain += text[i];
  }
  return plain;
}

std::string WithoutBlanks(std::string_view pattern) {
  std::string dense;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const size_t length = pattern[i] == '\\' ? 2 : 1;
    const std::string_view item = pattern.substr(i, length);
    if (!IsBlank(item.back())) dense += item.size() < length ? "\\\\" : item;
    i += length - 1;
  }
  return dense;
}

}  // namespace

bool PlaceScanner::Take(std::string_view text) {
  if (!rest().starts_with(text)) return false;
  position_ += text.size();
  return true;
}

absl::Status PlaceScanner::Fail(std::string_view message) const {
  return SyntaxError(spec_, position_, message);
}

bool PlaceScanner::IsEnd(size_t at) const {
  return at >= spec_.size() || IsBlank(spec_[at]) ||
         (separator_ == Separator::kComma && spec_[at] == ',');
}

bool PlaceScanner::EndsWord(size_t at) const {
  if (IsEnd(at)) return true;
  const std::string_view text = spec_.substr(at);
  switch (text[0]) {
    case ':':
      return !text.starts_with("::");
    case '+':  // but for those in "c++/12/vector" and "main.c++"
      return !text.starts_with("++") && (at == 0 || spec_[at - 1] != '+');
    case '%':  // Go writes a dot in a package's name as %2e
      return !text.starts_with("%2e");
    default:
      return text[0] == ';' || text[0] == '@' || text[0] == '=';
  }
}

// The length of a C++ operator's name that begins here, or zero.
size_t PlaceScanner::LengthOfOperator() const {
  constexpr std::string_view kKeyword = "operator";
  if (!rest().starts_with(kKeyword) || (position_ > 0 && IsWordCharacter(spec_[position_ - 1]))) {
    return 0;
  }
  const std::string_view after = rest().substr(kKeyword.size());
  if (after.starts_with("%return")) return 0;
  for (const std::string_view sign : kOperators) {
    if (!after.starts_with(sign)) continue;
    // The demangler separates `operator<` from template arguments by a space.
    const bool gap = sign.ends_with('<') && after.substr(sign.size()).starts_with(" <");
    return kKeyword.size() + sign.size() + gap;
  }
  if (after.starts_with('=')) return kKeyword.size() + 1;
  // A conversion, such as `Handle::operator unsigned int`, lasts up to its parentheses.
  if (after.starts_with(' ') && spec_.substr(0, position_).ends_with("::")) {
    const size_t parentheses = after.find("()");
    return kKeyword.size() + (parentheses == std::string_view::npos ? 1 : parentheses);
  }
  return 0;
}

// The length of a method's qualifier that begins here, with the space before it, or zero.
size_t PlaceScanner::LengthOfQualifier() const {
  const std::string_view before = spec_.substr(0, position_);
  if (!before.ends_with(')') && !before.ends_with("const") && !before.ends_with("volatile")) {
    return 0;
  }
  for (const std::string_view qualifier : {" const", " volatile", " &&", " &"}) {
    const size_t end = position_ + qualifier.size();
    if (rest().starts_with(qualifier) && (EndsWord(end) || spec_[end] == ':')) {
      return qualifier.size();
    }
  }
  return 0;
}

absl::StatusOr<std::string> PlaceScanner::TakeBareWord() {
  const size_t start = position_;
  std::vector<size_t> open;
  while (position_ < spec_.size()) {
    const char c = spec_[position_];
    size_t length = std::max(LengthOfOperator(), LengthOfQualifier());
    if (c == '\\' || rest().starts_with("::") || rest().starts_with("->")) length = 2;
    if (length == 0) {
      if (open.empty() && EndsWord(position_)) break;
      if (kOpeners.find(c) != std::string_view::npos) open.push_back(position_);
      if (const size_t kind = kClosers.find(c); kind != std::string_view::npos) {
        if (open.empty() || spec_[open.back()] != kOpeners[kind]) {
          return Fail(fmt::format("this '{}' closes nothing", c));
        }
        open.pop_back();
      }
      length = 1;
    }
    position_ = std::min(position_ + length, spec_.size());
  }
  if (!open.empty()) {
    return SyntaxError(spec_, open.back(),
                       fmt::format("this '{}' is never closed", spec_[open.back()]));
  }
  return Unescaped(spec_.substr(start, position_ - start));
}

absl::StatusOr<std::string_view> PlaceScanner::TakeQuoted() {
  for (size_t at = position_ + 1; at < spec_.size(); at += spec_[at] == '\\' ? 2 : 1) {
    if (spec_[at] != spec_[position_]) continue;
    const std::string_view inside = spec_.substr(position_ + 1, at - position_ - 1);
    position_ = at + 1;
    return inside;
  }
  return Fail("this quote is never closed");
}

absl::StatusOr<std::string> PlaceScanner::TakeWord(std::string_view what) {
  const size_t start = position_;
  std::string word;
  if (!AtEnd() && IsQuote(spec_[position_])) {
    ASSIGN_OR_RETURN(const std::string_view inside, TakeQuoted());
    word = Unescaped(inside);
  } else {
    ASSIGN_OR_RETURN(word, TakeBareWord());
  }
  if (word.empty()) return SyntaxError(spec_, start, fmt::format("expected {}", what));
  return word;
}

absl::StatusOr<uint64_t> PlaceScanner::TakeNumber(std::string_view what, uint64_t most) {
  size_t end = position_;
  while (end < spec_.size() && IsWordCharacter(spec_[end])) ++end;
  const std::string_view digits = spec_.substr(position_, end - position_);
  const auto number = digits.starts_with("0x") || digits.starts_with("0X")
                          ? ParseInteger<uint64_t>(digits.substr(2), 16)
                          : ParseInteger<uint64_t>(digits);
  if (!number) return Fail(fmt::format("expected {}", what));
  if (*number > most) return Fail(fmt::format("this is too large for {}", what));
  position_ = end;
  return *number;
}

absl::StatusOr<std::string> PlaceScanner::TakePattern() {
  const size_t start = position_;
  std::string_view written;
  if (!AtEnd() && IsQuote(spec_[position_])) {
    ASSIGN_OR_RETURN(written, TakeQuoted());
  } else {
    while (!AtEnd()) position_ += rest().size() > 1 && spec_[position_] == '\\' ? 2 : 1;
    written = spec_.substr(start, position_ - start);
  }
  const std::string pattern = WithoutBlanks(written);
  if (pattern.empty()) {
    return SyntaxError(spec_, start, "expected a pattern for a line's text, such as 'total=*'");
  }
  return IsQuote(pattern[0]) ? "\\" + pattern : pattern;
}

}  // namespace tracerd::spec

#include "lib/spec/filter.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::spec {
namespace {

using Result = absl::StatusOr<FilterNode>;

// Longer spellings come before their prefixes.
constexpr std::array<std::pair<std::string_view, FilterOp>, 7> kComparisons = {{
    {"==", FilterOp::kEqual},
    {"!=", FilterOp::kNotEqual},
    {"<=", FilterOp::kLessEqual},
    {">=", FilterOp::kGreaterEqual},
    {"<", FilterOp::kLess},
    {">", FilterOp::kGreater},
    {"~", FilterOp::kGlob},
}};

bool IsWordCharacter(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '$'; }

FilterNode Combine(FilterOp op, size_t position, FilterNode operand) {
  FilterNode node{.op = op, .position = position};
  node.operands.push_back(std::move(operand));
  return node;
}

std::optional<uint64_t> ParseCInteger(std::string_view word) {
  if (word.starts_with("0x") || word.starts_with("0X")) {
    return ParseInteger<uint64_t>(word.substr(2), 16);
  }
  if (word.starts_with("0b")) return ParseInteger<uint64_t>(word.substr(2), 2);
  return ParseInteger<uint64_t>(word, word.starts_with('0') ? 8 : 10);
}

std::optional<double> ParseReal(std::string_view word) {
  double value = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
  if (error != std::errc() || end != word.end()) return std::nullopt;
  return value;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Result Whole() {
    ASSIGN_OR_RETURN(FilterNode root, Either());
    if (Peek() == '=') return Fail("expected '==' to compare");
    if (at_ < text_.size()) return Fail("expected '&&', '||' or the end of the filter");
    return root;
  }

 private:
  absl::Status Fail(std::string_view message) const { return SyntaxError(text_, at_, message); }

  // The next character that is not white space, or NUL at the end.
  char Peek() {
    while (at_ < text_.size() && absl::ascii_isspace(text_[at_])) ++at_;
    return at_ < text_.size() ? text_[at_] : '\0';
  }

  bool Take(std::string_view token) {
    Peek();
    const std::string_view rest = text_.substr(at_);
    if (!rest.starts_with(token) || (token == "&" && rest.starts_with("&&"))) return false;
    at_ += token.size();
    return true;
  }

  Result Chain(FilterOp op, std::string_view token, Result (Parser::*part)()) {
    ASSIGN_OR_RETURN(FilterNode first, (this->*part)());
    if (!Take(token)) return first;
    FilterNode chain = Combine(op, at_ - token.size(), std::move(first));
    do {
      ASSIGN_OR_RETURN(chain.operands.emplace_back(), (this->*part)());
    } while (Take(token));
    return chain;
  }

  Result Either() { return Chain(FilterOp::kOr, "||", &Parser::Both); }
  Result Both() { return Chain(FilterOp::kAnd, "&&", &Parser::Comparison); }
  Result Masked() { return Chain(FilterOp::kMask, "&", &Parser::Operand); }

  Result Comparison() {
    ASSIGN_OR_RETURN(FilterNode left, Masked());
    Peek();
    const size_t position = at_;
    const bool negated = text_.substr(at_).starts_with("!~") && Take("!");
    for (const auto& [token, op] : kComparisons) {
      if (!Take(token)) continue;
      FilterNode node = Combine(op, position, std::move(left));
      ASSIGN_OR_RETURN(node.operands.emplace_back(), Masked());
      if (negated) return Combine(FilterOp::kNot, position, std::move(node));
      return node;
    }
    return left;
  }

  Result Operand() {
    const char next = Peek();
    if (next == '!' || next == '(') return Nested();
    if (next == '"' || next == '\'') return String();
    if (next == '-' || absl::ascii_isdigit(next)) return Number();
    ASSIGN_OR_RETURN(FilterNode name, Name());
    if (name.text != "missing" || !Take("(")) return name;
    ASSIGN_OR_RETURN(name, Name());
    if (!Take(")")) return Fail("expected ')'");
    name.op = FilterOp::kMissing;
    return name;
  }

  Result Nested() {
    if (++depth_ > kMaxFilterDepth) {
      return LimitExceeded(
          fmt::format("the filter nests deeper than the limit of {} levels", kMaxFilterDepth));
    }
    const size_t position = at_++;
    const bool negation = text_[position] == '!';
    ASSIGN_OR_RETURN(FilterNode inner, negation ? Operand() : Either());
    --depth_;
    if (negation) return Combine(FilterOp::kNot, position, std::move(inner));
    if (!Take(")")) return Fail(Peek() == '=' ? "expected '==' to compare" : "expected ')'");
    return inner;
  }

  Result Name() {
    if (!IsWordCharacter(Peek())) return Fail("expected a field, a number or a quoted string");
    FilterNode node{.op = FilterOp::kName, .position = at_};
    while (at_ < text_.size()) {
      const char c = text_[at_];
      if (!IsWordCharacter(c) && c != '.' && c != '[' && c != ']') break;
      node.text.push_back(c);
      ++at_;
    }
    return node;
  }

  std::string_view NumberWord() {
    const size_t start = at_;
    const bool hex = text_.substr(start).starts_with("0x");
    for (; at_ < text_.size(); ++at_) {
      const char c = text_[at_];
      const bool exponent_sign = (c == '-' || c == '+') && !hex && at_ > start &&
                                 absl::ascii_tolower(text_[at_ - 1]) == 'e';
      if (!absl::ascii_isalnum(c) && c != '.' && !exponent_sign) break;
    }
    return text_.substr(start, at_ - start);
  }

  Result Number() {
    FilterNode node{.op = FilterOp::kInteger, .position = at_};
    const int sign = Take("-") ? -1 : 1;
    const std::string_view word = NumberWord();
    if (const auto integer = ParseCInteger(word)) {
      node.integer = WideInt{*integer} * sign;
      return node;
    }
    if (word.find_first_not_of("0123456789") != std::string_view::npos) {
      if (const auto real = ParseReal(word)) {
        node.op = FilterOp::kFloat;
        node.real = *real * sign;
        return node;
      }
      if (const auto duration_ns = ParseDurationNs(word); duration_ns.ok()) {
        node.integer = WideInt{*duration_ns} * sign;
        return node;
      }
    }
    return SyntaxError(text_, node.position,
                       "expected a number of up to 64 bits, or a duration such as 100ms");
  }

  // The character that the escape after a backslash stands for, if it is one of C's.
  std::optional<char> Escape() {
    constexpr std::string_view kLetters = "ntr\\\"'";
    constexpr std::string_view kMeanings = "\n\t\r\\\"'";
    if (at_ == text_.size()) return std::nullopt;
    if (const size_t found = kLetters.find(text_[at_]); found != std::string_view::npos) {
      ++at_;
      return kMeanings[found];
    }
    const std::string_view digits = text_.substr(at_ + 1, 2);
    const auto byte = ParseInteger<uint8_t>(digits, 16);
    if (text_[at_] != 'x' || digits.size() != 2 || !byte) return std::nullopt;
    at_ += 3;
    return static_cast<char>(*byte);
  }

  Result String() {
    FilterNode node{.op = FilterOp::kString, .position = at_};
    const char quote = text_[at_++];
    while (at_ < text_.size()) {
      const char c = text_[at_++];
      if (c == quote) return node;
      // Any other backslash stays, so that a glob can say \*.
      node.text.push_back(c == '\\' ? Escape().value_or(c) : c);
    }
    return SyntaxError(text_, node.position, "this string has no closing quote");
  }

  std::string_view text_;
  size_t at_ = 0;
  size_t depth_ = 0;
};

}  // namespace

absl::StatusOr<Filter> ParseFilter(std::string_view text) {
  if (text.size() > kMaxFilterBytes) {
    return LimitExceeded(
        fmt::format("the filter is longer than the limit of {}", FormatSize(kMaxFilterBytes)));
  }
  ASSIGN_OR_RETURN(FilterNode root, Parser(text).Whole());
  return Filter{std::string(text), std::move(root)};
}

}  // namespace tracerd::spec

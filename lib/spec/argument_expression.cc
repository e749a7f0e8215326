#include "lib/spec/argument_expression.h"

#include <fmt/format.h>

#include <algorithm>

#include "lib/arch/registers.h"
#include "lib/base/units.h"

namespace tracerd::spec {
namespace {

using Kind = Expression::Kind;

size_t DepthOf(const Expression& expression) {
  size_t depth = 0;
  for (const Expression& operand : expression.operands) depth = std::max(depth, DepthOf(operand));
  return depth + 1;
}

Expression Wrap(Kind kind, Expression operand, std::string name = "", int64_t number = 0) {
  Expression expression{kind, std::move(name), number};
  expression.operands.push_back(std::move(operand));
  return expression;
}

// The number in a name such as "arg3".
std::optional<uint16_t> NumberAfter(std::string_view prefix, std::string_view word) {
  if (!word.starts_with(prefix)) return std::nullopt;
  return ParseInteger<uint16_t>(word.substr(prefix.size()));
}

class Parser {
 public:
  explicit Parser(ArgumentScanner& scanner) : scanner_(scanner) {}

  absl::StatusOr<Expression> Value() {
    // Brackets nest without adding to the tree, and the standard spelling adds some.
    if (nesting_ > 2 * kMaxExpressionDepth) return TooDeep();
    ++nesting_;
    absl::StatusOr<Expression> value = Prefixed();
    --nesting_;
    if (value.ok() && DepthOf(*value) > kMaxExpressionDepth) return TooDeep();
    return value;
  }

  absl::StatusOr<Expression> Enclosed(std::string_view closer) {
    ASSIGN_OR_RETURN(Expression value, NumberOrOperand());
    RETURN_IF_ERROR(scanner_.Expect(closer));
    return value;
  }

 private:
  absl::Status TooDeep() const {
    return scanner_.Error(
        fmt::format("the expression passes the limit of {} levels", kMaxExpressionDepth));
  }

  // A value that is part of a larger one.
  absl::StatusOr<Expression> Operand() {
    const size_t start = scanner_.position();
    ASSIGN_OR_RETURN(Expression value, Value());
    RETURN_IF_ERROR(CheckOperand(value, start));
    return value;
  }

  absl::Status CheckOperand(const Expression& value, size_t position) const {
    if (IsWildcard(value) || value.kind == Kind::kDuration || value.kind == Kind::kComm ||
        value.kind == Kind::kCall) {
      return scanner_.ErrorAt(position, Spell(value) + " cannot be part of an expression");
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Expression> NumberOrOperand() {
    scanner_.SkipSpaces();
    ArgumentScanner ahead = scanner_;
    const absl::StatusOr<int64_t> number = ahead.TakeNumber();
    if (IsDigit(scanner_.Peek()) && !number.ok()) return number.status();
    Expression value{.kind = Kind::kNumber};
    if (number.ok() && ahead.Peek() != '(') {
      scanner_ = ahead;
      value.number = *number;
    } else {
      ASSIGN_OR_RETURN(value, Operand());
    }
    scanner_.SkipSpaces();
    return value;
  }

  absl::StatusOr<Expression> Prefixed() {
    std::optional<Expression> outer = TakeCast();
    if (!outer && scanner_.Take("*")) outer = Expression{Kind::kDereference};
    if (!outer && scanner_.Take("&")) outer = Expression{Kind::kAddressOf};
    if (!outer) return Postfixed();
    ASSIGN_OR_RETURN(Expression operand, Operand());
    outer->operands.push_back(std::move(operand));
    return *std::move(outer);
  }

  // "(struct a *)" is a cast. "(a)" is one only if a value follows, as it could be a variable.
  std::optional<Expression> TakeCast() {
    ArgumentScanner ahead = scanner_;
    if (!ahead.Take("(")) return std::nullopt;
    Expression cast{.kind = Kind::kCast, .name = TakeTypeName(ahead)};
    for (; ahead.Take("*"); ahead.SkipSpaces()) ++cast.number;
    if (cast.name.empty() || IsDigit(cast.name[0]) || !ahead.Take(")")) return std::nullopt;
    if (cast.number > static_cast<int64_t>(kMaxExpressionDepth)) return std::nullopt;
    if (cast.number > 0) ahead.SkipSpaces();
    const bool value_follows =
        std::string_view("*&($%@\\+").find(ahead.Peek()) != std::string::npos ||
        (ahead.Peek() == '-' && ahead.Peek(1) != '>') || !ArgumentScanner(ahead).TakeWord().empty();
    if (cast.number == 0 && !value_follows) return std::nullopt;
    scanner_ = ahead;
    return cast;
  }

  // Words with one space between them, and any template arguments as they are written.
  static std::string TakeTypeName(ArgumentScanner& scanner) {
    std::string name;
    for (scanner.SkipSpaces();; scanner.SkipSpaces()) {
      const std::string word = TakeQualifiedName(scanner, /*dots=*/true);
      if (word.empty()) return name;
      if (word != "const" && word != "volatile") name += (name.empty() ? "" : " ") + word;
      for (int open = 0; scanner.Peek() == '<' || open > 0;) {
        const char c = scanner.Peek();
        if (c < ' ' || c > '~') return "";
        open += (c == '<') - (c == '>');
        name += c;
        scanner.Take(std::string_view(&c, 1));
      }
    }
  }

  // "a::b", and with `dots` "a.b". A "::" must lead on to a word.
  static std::string TakeQualifiedName(ArgumentScanner& scanner, bool dots = false) {
    std::string name(scanner.TakeWord());
    while (true) {
      ArgumentScanner ahead = scanner;
      const std::string_view joint = dots && !name.empty() && ahead.Peek() == '.' ? "." : "::";
      const std::string_view word = ahead.Take(joint) ? ahead.TakeWord() : "";
      if (word.empty()) return name;
      name.append(joint).append(word);
      scanner = ahead;
    }
  }

  absl::StatusOr<Expression> Postfixed() {
    const size_t start = scanner_.position();
    ASSIGN_OR_RETURN(Expression value, Primary());
    while (true) {
      const bool arrow = scanner_.Take("->");
      const bool member = arrow || (!scanner_.rest().starts_with("..") && scanner_.Take("."));
      if (!member && !scanner_.Take("[")) return value;
      RETURN_IF_ERROR(CheckOperand(value, start));
      if (DepthOf(value) >= kMaxExpressionDepth) return TooDeep();
      if (member) {
        std::string name = TakeQualifiedName(scanner_);
        if (name.empty()) return scanner_.Error("expected the name of a member");
        value = Wrap(arrow ? Kind::kArrow : Kind::kMember, std::move(value), std::move(name));
      } else {
        ASSIGN_OR_RETURN(value, Subscript(std::move(value)));
      }
    }
  }

  absl::StatusOr<Expression> Subscript(Expression array) {
    const size_t start = scanner_.position();
    Expression value = Wrap(Kind::kIndex, std::move(array));
    ASSIGN_OR_RETURN(const Expression first, NumberOrOperand());
    value.operands.push_back(first);
    if (scanner_.Take("..")) {
      ASSIGN_OR_RETURN(const Expression last, NumberOrOperand());
      if (first.kind != Kind::kNumber || last.kind != Kind::kNumber || last.number < first.number) {
        return scanner_.ErrorAt(start, "a range is two numbers, the smaller first, as in [2..5]");
      }
      value.kind = Kind::kSlice;
      value.operands.push_back(last);
    }
    RETURN_IF_ERROR(scanner_.Expect("]"));
    return value;
  }

  absl::StatusOr<Expression> Primary() {
    if (scanner_.Take("(")) return Bracketed();
    if (scanner_.Take("$")) return Special();
    if (scanner_.Take("%")) return CpuRegister();
    if (scanner_.Take("@")) return Address();
    if (scanner_.Take("\\")) return Immediate();
    if (scanner_.Peek() == '+' || scanner_.Peek() == '-') return Memory();
    if (IsDigit(scanner_.Peek())) return scanner_.Error("write a constant as \\N");
    std::string name = TakeQualifiedName(scanner_);
    if (name.empty()) return scanner_.Error("expected a variable, $retval, %REGISTER or +N(...)");
    return Expression{Kind::kVariable, std::move(name)};
  }

  absl::StatusOr<Expression> Bracketed() {
    scanner_.SkipSpaces();
    ASSIGN_OR_RETURN(Expression value, Operand());
    scanner_.SkipSpaces();
    RETURN_IF_ERROR(scanner_.Expect(")"));
    return value;
  }

  absl::StatusOr<Expression> Special() {
    const size_t start = scanner_.position() - 1;
    const std::string word(scanner_.TakeWord());
    std::vector<std::string> names;
    for (const SpecialName& special : SpecialNames()) {
      if (word == special.name) return Expression{special.kind};
      names.push_back("$" + std::string(special.name));
    }
    if (const auto n = NumberAfter("stack", word)) return Expression{Kind::kStackEntry, "", *n};
    if (const auto n = NumberAfter("arg", word)) {
      if (*n == 0) return scanner_.ErrorAt(start, "arguments are counted from $arg1");
      return Expression{Kind::kArgument, "", *n};
    }
    if (word == "arg" && scanner_.Take("*")) return Expression{Kind::kParameters};
    return scanner_.ErrorAt(start, fmt::format("unknown name {}; there are $argN, $stackN, {}",
                                               Quoted("$" + word), Join(names, ", ")));
  }

  absl::StatusOr<Expression> CpuRegister() {
    const size_t start = scanner_.position() - 1;
    std::string name(scanner_.TakeWord());
    const std::optional<arch::RegisterPart> part = arch::ParseRegister(name);
    if (!part) {
      return scanner_.ErrorAt(
          start, fmt::format("no register {} can be read; there are %{}", Quoted("%" + name),
                             Join(arch::KernelRegisterNames(), ", %")));
    }
    if (part->size == 8) name = arch::KernelName(part->whole);
    return Expression{Kind::kRegister, std::move(name)};
  }

  absl::StatusOr<Expression> Address() {
    Expression value{scanner_.Peek() == '+' ? Kind::kFileOffset : Kind::kAbsolute};
    if (scanner_.Peek() != '+' && !IsDigit(scanner_.Peek())) {
      value = {Kind::kSymbol, std::string(scanner_.TakeWord())};
      if (value.name.empty()) return scanner_.Error("expected a symbol or an address");
      // The compiler's own suffixes, as in "count.0", and Go's packages.
      while (!scanner_.rest().starts_with("..") && scanner_.Take(".")) {
        value.name.append(".").append(scanner_.TakeWord());
      }
      if (scanner_.Peek() != '+' && (scanner_.Peek() != '-' || scanner_.Peek(1) == '>'))
        return value;
    }
    ASSIGN_OR_RETURN(value.number, scanner_.TakeNumber());
    return value;
  }

  absl::StatusOr<Expression> Immediate() {
    if (!scanner_.Take("\"")) {
      ASSIGN_OR_RETURN(const int64_t number, scanner_.TakeNumber());
      return Expression{Kind::kImmediate, "", number};
    }
    const std::string text(scanner_.rest().substr(0, scanner_.rest().find('"')));
    if (Printable(text) != text) return scanner_.Error("the text has a control character");
    scanner_.Take(text);
    RETURN_IF_ERROR(scanner_.Expect("\""));
    return Expression{Kind::kText, text};
  }

  absl::StatusOr<Expression> Memory() {
    const bool negative = scanner_.Take("-");
    if (!negative) scanner_.Take("+");
    const Kind kind = scanner_.Take("u") ? Kind::kUserMemory : Kind::kMemory;
    ASSIGN_OR_RETURN(const uint64_t offset, scanner_.TakeNumber());
    RETURN_IF_ERROR(scanner_.Expect("("));
    ASSIGN_OR_RETURN(Expression base, Bracketed());
    return Wrap(kind, std::move(base), "", static_cast<int64_t>(negative ? -offset : offset));
  }

  ArgumentScanner& scanner_;
  size_t nesting_ = 0;
};

}  // namespace

absl::StatusOr<Expression> ParseValue(ArgumentScanner& scanner) { return Parser(scanner).Value(); }

absl::StatusOr<Expression> ParseEnclosed(ArgumentScanner& scanner, std::string_view closer) {
  return Parser(scanner).Enclosed(closer);
}

}  // namespace tracerd::spec

// Looks up the names in a filter and checks its types.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

#include "lib/base/bytes.h"
#include "lib/base/text.h"
#include "lib/filter/filter.h"

namespace tracerd::filter {
namespace {

using event::Details;
using spec::FilterNode;
using spec::FilterOp;
using From = Term::From;
using Type = Term::Type;

struct Fact {
  std::string_view name;
  From from;
  Type type;
  bool Details::*detail;
};

constexpr auto kFacts = std::to_array<Fact>({
    {"pid", From::kPid, Type::kInteger, nullptr},
    {"tid", From::kTid, Type::kInteger, nullptr},
    {"comm", From::kComm, Type::kText, nullptr},
    {"cpu", From::kCpu, Type::kInteger, nullptr},
    {"ppid", From::kPpid, Type::kInteger, &Details::ppid},
    {"uid", From::kUid, Type::kInteger, &Details::uid},
    {"exe", From::kExe, Type::kText, &Details::exe},
    {"cmdline", From::kCmdline, Type::kText, &Details::cmdline},
    {"ancestors", From::kAncestors, Type::kOther, &Details::ancestors},
    {"unit", From::kUnit, Type::kText, &Details::unit},
    {"container", From::kContainer, Type::kText, &Details::container},
    {"pod", From::kPod, Type::kText, &Details::pod},
});

bool Consume(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

Type TypeOf(v1::Kind kind) {
  if (kind == v1::KIND_FLOAT) return Type::kFloat;
  if (kind == v1::KIND_STRING || kind == v1::KIND_BYTES) return Type::kText;
  return event::IsScalar(kind) ? Type::kInteger : Type::kOther;
}

Term IntegerTerm(spec::WideInt value) { return {.op = FilterOp::kInteger, .integer = value}; }

bool IsUnknown(const Term& term) {
  return term.op == FilterOp::kName && term.from == From::kNowhere;
}

// How an error names a comparison.
std::string Subject(const FilterNode& comparison) {
  for (const FilterNode& operand : comparison.operands) {
    if (operand.op == FilterOp::kName) return "the filter on " + Quoted(operand.text);
  }
  return "the filter";
}

class Binder {
 public:
  Binder(const spec::Filter& filter, const event::Fields& fields)
      : filter_(filter), leaves_(event::Flatten(fields)) {}

  Binding Bind() && {
    binding_.root = BindCondition(filter_.root);
    return std::move(binding_);
  }

 private:
  // Notes a problem, and gives a term whose value is always missing.
  Term Fail(const FilterNode& node, std::string_view reason, const std::string& message,
            const std::string& advice = "") {
    const std::string shown = MessageOf(SyntaxError(filter_.text, node.position, message));
    binding_.problems.emplace(node.position, InvalidArgument(reason, shown + advice));
    return {};
  }

  std::optional<Term> FindCells(std::string_view path) const {
    Term term{.from = From::kCell, .type = Type::kOther, .text = std::string(path)};
    for (uint32_t i = 0; i < leaves_.size(); ++i) {
      std::string_view rest = leaves_[i].path;
      if (!Consume(rest, path) || !(rest.empty() || rest[0] == '.' || rest[0] == '[')) continue;
      if (term.cell_count++ == 0) term.cell = i;
      if (!rest.empty()) continue;
      term.type = TypeOf(leaves_[i].type->kind());
      term.size = leaves_[i].type->size();
      term.is_signed = event::IsSigned(leaves_[i].type->kind());
    }
    return term.cell_count == 0 ? std::nullopt : std::optional(term);
  }

  std::optional<Term> FindName(std::string_view name) {
    if (auto cells = FindCells(name)) return cells;
    if (Consume(name, "fields.")) return FindCells(name);
    if (Consume(name, "$")) return FindName(name);  // as a spec spells $retval and $duration
    if (name == "true" || name == "false") return IntegerTerm(name == "true" ? 1 : 0);
    if (name == "NULL") return IntegerTerm(0);
    Consume(name, "task.");
    const auto* fact = std::ranges::find(kFacts, name, &Fact::name);
    if (fact == kFacts.end()) return std::nullopt;
    if (fact->detail != nullptr) binding_.details.*fact->detail = true;
    return Term{.from = fact->from, .type = fact->type};
  }

  Term FailUnknown(const FilterNode& node, const v1::Type* compared) {
    std::vector<std::string> names;
    for (const event::Leaf& leaf : leaves_) names.push_back(leaf.path);
    for (const Fact& fact : kFacts) names.emplace_back(fact.name);
    std::string advice = "\n  Available: " + Join(names, ", ");
    if (compared != nullptr) {
      for (const v1::NamedValue& named : compared->names()) names.push_back(named.name());
    }
    advice = DidYouMean(node.text, names) + advice +
             (node.text.ends_with("retval") ? "\n  Name the result in the spec, as in r=$retval."
                                            : "\n  Text needs quotes.");
    return Fail(node, "UNKNOWN_FIELD", "the filter names no field " + Quoted(node.text), advice);
  }

  // The type of the field that an expression starts with, whose names its constants may use.
  const v1::Type* NamingType(const FilterNode& node) {
    if (node.op == FilterOp::kMask) return NamingType(node.operands[0]);
    const std::optional<Term> term =
        node.op == FilterOp::kName ? FindName(node.text) : std::nullopt;
    const bool scalar = term && term->from == From::kCell && term->type == Type::kInteger;
    return scalar ? leaves_[term->cell].type : nullptr;
  }

  static std::optional<Term> FindConstant(const FilterNode& node, const v1::Type* type) {
    if (type == nullptr) return std::nullopt;
    const size_t width = 8 * size_t{type->size()};
    for (const v1::NamedValue& named : type->names()) {
      if (named.name() != node.text) continue;
      if (event::IsSigned(type->kind())) return IntegerTerm(SignExtend(named.value(), width));
      return IntegerTerm(named.value() & (UINT64_MAX >> (64 - width)));
    }
    // A character constant, as in C.
    if (node.op == FilterOp::kString && node.text.size() == 1 && width == 8) {
      const auto byte = static_cast<uint8_t>(node.text[0]);
      return IntegerTerm(event::IsSigned(type->kind()) ? SignExtend(byte, 8) : byte);
    }
    return std::nullopt;
  }

  Term BindValue(const FilterNode& node, const v1::Type* naming) {
    switch (node.op) {
      case FilterOp::kName:
        if (auto term = FindName(node.text)) return *term;
        if (auto term = FindConstant(node, naming)) return *term;
        return FailUnknown(node, naming);
      case FilterOp::kString:
        return FindConstant(node, naming)
            .value_or(Term{.op = node.op, .type = Type::kText, .text = node.text});
      case FilterOp::kInteger:
        return IntegerTerm(node.integer);
      case FilterOp::kFloat:
        return {.op = node.op, .type = Type::kFloat, .real = node.real};
      case FilterOp::kMask:
        return BindMask(node);
      default:
        return BindCondition(node);
    }
  }

  Term BindMask(const FilterNode& node) {
    Term term{.op = node.op};
    for (const FilterNode& operand : node.operands) {
      term.operands.push_back(BindValue(operand, NamingType(node)));
      if (term.operands.back().type != Type::kInteger) {
        return Fail(node, "FILTER_TYPE", "'&' needs integers on both sides");
      }
    }
    return term;
  }

  Term BindComparison(const FilterNode& node) {
    Term left = BindValue(node.operands[0], NamingType(node.operands[1]));
    Term right = BindValue(node.operands[1], NamingType(node.operands[0]));
    if (IsUnknown(left) || IsUnknown(right)) return {};
    const Type left_type = left.from == From::kAncestors ? right.type : left.type;
    if (left_type == Type::kOther || right.type == Type::kOther) {
      return Fail(node, "FILTER_TYPE", "a struct or an array cannot be compared as a whole");
    }
    if ((left_type == Type::kText) != (right.type == Type::kText)) {
      return Fail(node, "FILTER_TYPE", Subject(node) + " compares a number with text");
    }
    if (node.op == FilterOp::kGlob && left_type != Type::kText) {
      return Fail(node, "FILTER_TYPE", Subject(node) + " uses '~', which matches text, on numbers");
    }
    // 0.1 as a float is not 0.1 as a double, yet it is what the field shows.
    if (left.type == Type::kFloat && left.size == sizeof(float)) {
      right.real = static_cast<float>(right.real);
    }
    return {.op = node.op, .operands = {std::move(left), std::move(right)}};
  }

  Term BindMissing(const FilterNode& node) {
    std::optional<Term> term = FindName(node.text);
    if (!term || term->op != FilterOp::kName) term = FailUnknown(node, nullptr);
    term->op = FilterOp::kMissing;
    term->type = Type::kInteger;
    return *term;
  }

  Term BindCondition(const FilterNode& node) {
    if (node.op >= FilterOp::kEqual) return BindComparison(node);
    if (node.op == FilterOp::kMissing) return BindMissing(node);
    if (node.op == FilterOp::kNot || node.op == FilterOp::kAnd || node.op == FilterOp::kOr) {
      Term term{.op = node.op};
      for (const FilterNode& operand : node.operands) {
        term.operands.push_back(BindCondition(operand));
      }
      return term;
    }
    Term term = BindValue(node, nullptr);
    if (term.type != Type::kOther) return term;
    return Fail(node, "FILTER_TYPE", "a struct or an array is neither true nor false");
  }

  const spec::Filter& filter_;
  const std::vector<event::Leaf> leaves_;
  Binding binding_;
};

}  // namespace

Binding BindFilter(const spec::Filter& filter, const event::Fields& fields) {
  return Binder(filter, fields).Bind();
}

}  // namespace tracerd::filter

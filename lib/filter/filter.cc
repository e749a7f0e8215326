#include "lib/filter/filter.h"

#include <algorithm>
#include <bit>
#include <compare>

#include "lib/base/text.h"

namespace tracerd::filter {
namespace {

using spec::FilterOp;
using From = Term::From;

Verdict VerdictOf(bool truth) { return truth ? Verdict::kTrue : Verdict::kFalse; }

Verdict Negate(Verdict verdict) {
  return verdict == Verdict::kUndecided ? verdict : VerdictOf(verdict == Verdict::kFalse);
}

bool Holds(FilterOp op, std::partial_ordering order) {
  switch (op) {
    case FilterOp::kEqual:
      return std::is_eq(order);
    case FilterOp::kNotEqual:
      return std::is_neq(order);
    case FilterOp::kLess:
      return std::is_lt(order);
    case FilterOp::kLessEqual:
      return std::is_lteq(order);
    case FilterOp::kGreater:
      return std::is_gt(order);
    default:
      return std::is_gteq(order);
  }
}

// `start` is only the start of the text, so the answer stands only if no ending could change it.
Verdict MatchCutText(std::string_view pattern, std::string_view start) {
  if (pattern.ends_with('*') && !pattern.ends_with("\\*") && GlobMatch(pattern, start)) {
    return Verdict::kTrue;
  }
  const std::string_view literal = pattern.substr(0, pattern.find_first_of("*?[\\"));
  const bool possible =
      literal.starts_with(start) || (start.starts_with(literal) && literal.size() < pattern.size());
  return possible ? Verdict::kUndecided : Verdict::kFalse;
}

bool IsCut(const v1::Task& task, std::string_view fact) {
  return std::find(task.truncated().begin(), task.truncated().end(), fact) !=
         task.truncated().end();
}

}  // namespace

struct Filter::Value {
  Term::Type type = Term::Type::kInteger;
  bool missing = false;
  bool cut = false;
  spec::WideInt integer = 0;
  double real = 0;
  std::string_view text;

  static Value Integer(spec::WideInt integer, bool present = true) {
    return {.missing = !present, .integer = integer};
  }
  static Value Text(std::string_view text, bool present = true, bool cut = false) {
    return {.type = Term::Type::kText, .missing = !present, .cut = cut, .text = text};
  }
  double AsReal() const { return type == Term::Type::kFloat ? real : static_cast<double>(integer); }
};

Filter::Value Filter::ReadName(const Term& term, const Hit& hit) {
  const v1::Task& task = hit.task;
  const auto known = [&](const char* fact) {
    return task.missing().empty() || task.missing().count(fact) == 0;
  };
  switch (term.from) {
    case From::kCell:
      break;
    case From::kPid:
      return Value::Integer(task.pid());
    case From::kTid:
      return Value::Integer(task.tid());
    case From::kCpu:
      return Value::Integer(hit.cpu);
    case From::kPpid:
      return Value::Integer(task.ppid(), task.has_ppid());
    case From::kUid:
      return Value::Integer(task.uid(), task.has_uid());
    case From::kComm:
      return Value::Text(task.comm(), known("comm"));
    case From::kUnit:
      return Value::Text(task.unit(), task.has_unit());
    case From::kContainer:
      return Value::Text(task.container(), task.has_container());
    case From::kPod:
      return Value::Text(task.pod(), task.has_pod());
    case From::kExe:
      return Value::Text(task.exe(), task.has_exe());
    case From::kAncestors:
      return Value::Integer(task.ancestors_size(), known("ancestors"));
    case From::kCmdline:
      cmdline_.clear();
      for (const std::string& argument : task.cmdline()) cmdline_.append(argument).push_back(' ');
      if (!cmdline_.empty()) cmdline_.pop_back();
      return Value::Text(cmdline_, known("cmdline"), IsCut(task, "cmdline"));
    case From::kNowhere:
      return {.missing = true};
  }
  const event::Cell& cell = hit.cells[term.cell];
  if (term.type == Term::Type::kText) {
    return Value::Text(cell.bytes, !cell.missing(), cell.status == event::kTruncated);
  }
  if (term.type == Term::Type::kFloat) {
    const double real = term.size == sizeof(float)
                            ? std::bit_cast<float>(static_cast<uint32_t>(cell.bits))
                            : std::bit_cast<double>(cell.bits);
    return {.type = term.type, .missing = cell.missing(), .real = real};
  }
  if (term.is_signed) return Value::Integer(static_cast<int64_t>(cell.bits), !cell.missing());
  return Value::Integer(cell.bits, !cell.missing());
}

Filter::Value Filter::Evaluate(const Term& term, const Hit& hit) {
  switch (term.op) {
    case FilterOp::kName:
      return ReadName(term, hit);
    case FilterOp::kInteger:
    case FilterOp::kFloat:
    case FilterOp::kString:
      return {.type = term.type, .integer = term.integer, .real = term.real, .text = term.text};
    case FilterOp::kMask: {
      Value result = Value::Integer(-1);
      for (const Term& operand : term.operands) {
        const Value value = Evaluate(operand, hit);
        result.integer &= value.integer;
        result.missing = result.missing || value.missing;
      }
      return result;
    }
    default: {
      const Verdict verdict = Test(term, hit);
      return Value::Integer(verdict == Verdict::kTrue ? 1 : 0, verdict != Verdict::kUndecided);
    }
  }
}

Verdict Filter::Compare(FilterOp op, const Value& left, const Value& right) {
  if (left.missing || right.missing) return Verdict::kUndecided;
  if (left.type == Term::Type::kFloat || right.type == Term::Type::kFloat) {
    return VerdictOf(Holds(op, left.AsReal() <=> right.AsReal()));
  }
  if (left.type == Term::Type::kInteger)
    return VerdictOf(Holds(op, left.integer <=> right.integer));
  if (op == FilterOp::kGlob) {
    if (right.cut) return Verdict::kUndecided;
    return left.cut ? MatchCutText(right.text, left.text)
                    : VerdictOf(GlobMatch(right.text, left.text));
  }
  if ((left.cut && right.text.starts_with(left.text)) ||
      (right.cut && left.text.starts_with(right.text))) {
    return Verdict::kUndecided;
  }
  return VerdictOf(Holds(op, left.text <=> right.text));
}

// True if any ancestor's name or pid compares so, and `!=` is the opposite of `==`.
Verdict Filter::TestAncestors(const Term& term, const Hit& hit) {
  const bool negated = term.op == FilterOp::kNotEqual;
  const Value wanted = Evaluate(term.operands[1], hit);
  if (wanted.missing || ReadName(term.operands[0], hit).missing) return Verdict::kUndecided;
  for (const v1::Ancestor& ancestor : hit.task.ancestors()) {
    const Value value = wanted.type == Term::Type::kText ? Value::Text(ancestor.comm())
                                                         : Value::Integer(ancestor.pid());
    if (Compare(negated ? FilterOp::kEqual : term.op, value, wanted) == Verdict::kTrue) {
      return VerdictOf(!negated);
    }
  }
  return IsCut(hit.task, "ancestors") ? Verdict::kUndecided : VerdictOf(negated);
}

Verdict Filter::Test(const Term& term, const Hit& hit) {
  switch (term.op) {
    case FilterOp::kNot:
      return Negate(Test(term.operands[0], hit));
    case FilterOp::kAnd:
    case FilterOp::kOr: {
      const Verdict deciding = VerdictOf(term.op == FilterOp::kOr);
      Verdict result = Negate(deciding);
      for (const Term& operand : term.operands) {
        const Verdict verdict = Test(operand, hit);
        if (verdict == deciding) return verdict;
        if (verdict == Verdict::kUndecided) result = verdict;
      }
      return result;
    }
    case FilterOp::kMissing:
      if (term.from != From::kCell) return VerdictOf(ReadName(term, hit).missing);
      return VerdictOf(std::ranges::any_of(hit.cells.subspan(term.cell, term.cell_count),
                                           &event::Cell::missing));
    case FilterOp::kName:
    case FilterOp::kInteger:
    case FilterOp::kFloat:
    case FilterOp::kString:
    case FilterOp::kMask: {
      const Value value = Evaluate(term, hit);
      return Compare(FilterOp::kNotEqual, value, {.type = value.type});
    }
    default:
      if (term.operands[0].from == From::kAncestors) return TestAncestors(term, hit);
      return Compare(term.op, Evaluate(term.operands[0], hit), Evaluate(term.operands[1], hit));
  }
}

}  // namespace tracerd::filter

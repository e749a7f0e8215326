#include "daemon/pipeline/kernel_filter.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "lib/base/text.h"

namespace tracerd::pipeline {
namespace {

using filter::Term;
using spec::FilterOp;
using From = Term::From;
using Text = std::optional<std::string>;
using DirectField = std::function<const tracefs::FormatField*(std::string_view)>;

constexpr size_t kMaxKernelFilterBytes = 2048;  // the kernel takes a page
constexpr size_t kMaxCommBytes = 15;

std::string_view Spelling(FilterOp op) {
  switch (op) {
    case FilterOp::kEqual:
      return "==";
    case FilterOp::kNotEqual:
      return "!=";
    case FilterOp::kLess:
      return "<";
    case FilterOp::kLessEqual:
      return "<=";
    case FilterOp::kGreater:
      return ">";
    case FilterOp::kGreaterEqual:
      return ">=";
    case FilterOp::kMask:
      return "&";
    default:
      return "~";
  }
}

// The kernel cuts a constant to the field's width, which would change the result.
bool Fits(spec::WideInt value, const tracefs::FormatField& field) {
  const spec::WideInt range = spec::WideInt{1} << (8 * field.size);
  return field.is_signed ? value >= -range / 2 && value < range / 2 : value >= 0 && value < range;
}

class Translator {
 public:
  Translator(bool tids_are_global, const DirectField& direct_field)
      : tids_are_global_(tids_are_global), direct_field_(direct_field) {}

  Text Translate(const Term& term) const {
    if (term.op == FilterOp::kNot) {
      const Text inner = Translate(term.operands[0]);
      return inner ? Text("!(" + *inner + ")") : inner;
    }
    if (term.op == FilterOp::kAnd || term.op == FilterOp::kOr) {
      std::vector<std::string> parts;
      for (const Term& operand : term.operands) {
        const Text part = Translate(operand);
        if (!part) return std::nullopt;
        parts.push_back("(" + *part + ")");
      }
      return Join(parts, term.op == FilterOp::kAnd ? " && " : " || ");
    }
    if (term.operands.size() != 2 || term.operands[0].op != FilterOp::kName) return std::nullopt;
    return term.operands[0].from == From::kComm ? TranslateComm(term) : TranslateNumbers(term);
  }

 private:
  std::optional<tracefs::FormatField> FieldOf(const Term& name) const {
    // In capitals, so that a field of the event that is called "cpu" does not hide it.
    if (name.from == From::kCpu) return {{.name = "CPU", .size = 4, .is_signed = true}};
    if (name.from == From::kTid && tids_are_global_) {
      return {{.name = "common_pid", .size = 4, .is_signed = true}};
    }
    const auto* field = name.from == From::kCell ? direct_field_(name.text) : nullptr;
    return field != nullptr ? std::optional(*field) : std::nullopt;
  }

  Text TranslateNumbers(const Term& term) const {
    const std::optional<tracefs::FormatField> field = FieldOf(term.operands[0]);
    const Term& constant = term.operands[1];
    if (!field || constant.op != FilterOp::kInteger || !Fits(constant.integer, *field)) return {};
    if (term.op == FilterOp::kMask && field->name == "CPU") return {};
    return fmt::format("{} {} {}", field->name, Spelling(term.op), constant.integer);
  }

  // The kernel's strings have no escapes, and its globs treat '!' and digits at the start apart.
  static Text TranslateComm(const Term& term) {
    if (term.operands[1].op != FilterOp::kString) return std::nullopt;
    std::string_view literal = term.operands[1].text;
    if (term.op == FilterOp::kGlob) {
      if (!literal.ends_with('*') || !IsIdentifier(literal.substr(0, 1))) return std::nullopt;
      literal.remove_suffix(1);
    } else if (term.op != FilterOp::kEqual && term.op != FilterOp::kNotEqual) {
      return std::nullopt;
    }
    const auto plain = [](char c) {
      return IsIdentifier(std::string{'_', c}) || c == '-' || c == '.' || c == '/' || c == ':';
    };
    if (literal.empty() || literal.size() > kMaxCommBytes || !std::ranges::all_of(literal, plain)) {
      return std::nullopt;
    }
    return fmt::format("COMM {} \"{}\"", Spelling(term.op), term.operands[1].text);
  }

  bool tids_are_global_;
  const DirectField& direct_field_;
};

}  // namespace

std::string KernelFilter(const Term& root, bool tids_are_global, const DirectField& direct_field) {
  const Translator translator(tids_are_global, direct_field);
  // A hit that fails one part of a conjunction fails the whole, whatever the other parts say.
  const std::span<const Term> parts =
      root.op == FilterOp::kAnd ? std::span(root.operands) : std::span(&root, 1);
  std::string result;
  for (const Term& part : parts) {
    const Text text = translator.Translate(part);
    if (!text || result.size() + text->size() > kMaxKernelFilterBytes) continue;
    result += fmt::format("{}({})", result.empty() ? "" : " && ", *text);
  }
  return result;
}

}  // namespace tracerd::pipeline

// The standard spelling of arguments.

#include <fmt/format.h>

#include <algorithm>

#include "lib/spec/argument_expression.h"

namespace tracerd::spec {
namespace {

using Kind = Expression::Kind;

// A value before a postfix operator, in brackets if the operator would bind to a part of it.
std::string SpellBase(const Expression& value) {
  const bool loose = value.kind == Kind::kDereference || value.kind == Kind::kAddressOf ||
                     value.kind == Kind::kCast || value.kind == Kind::kSymbol;
  return loose ? "(" + Spell(value) + ")" : Spell(value);
}

std::string SpellMemory(const Expression& value) {
  const auto offset = static_cast<uint64_t>(value.number);
  return fmt::format("{}{}{}({})", value.number < 0 ? '-' : '+',
                     value.kind == Kind::kUserMemory ? "u" : "",
                     value.number < 0 ? -offset : offset, Spell(value.operands[0]));
}

std::string SpellConversion(const Conversion& conversion) {
  std::string text;
  if (conversion.kind == Conversion::Kind::kBitfield) {
    text = fmt::format(":b{}@{}/{}", conversion.bit_width, conversion.bit_offset, conversion.bits);
  }
  for (const NamedConversion& named : NamedConversions()) {
    if (text.empty() && named.kind == conversion.kind && named.bits == conversion.bits) {
      text = fmt::format(":{}", named.name);
    }
  }
  if (conversion.length) text += "(" + Spell(*conversion.length) + ")";
  if (conversion.count != 0) text += fmt::format("[{}]", conversion.count);
  return text;
}

}  // namespace

std::span<const NamedConversion> NamedConversions() {
  using enum Conversion::Kind;
  static constexpr NamedConversion kNames[] = {
      {"u", kUnsigned},
      {"u8", kUnsigned, 8},
      {"u16", kUnsigned, 16},
      {"u32", kUnsigned, 32},
      {"u64", kUnsigned, 64},
      {"s", kSigned},
      {"s8", kSigned, 8},
      {"s16", kSigned, 16},
      {"s32", kSigned, 32},
      {"s64", kSigned, 64},
      {"x", kHex},
      {"x8", kHex, 8},
      {"x16", kHex, 16},
      {"x32", kHex, 32},
      {"x64", kHex, 64},
      {"char", kCharacter, 8},
      {"symbol", kSymbol, 64},
      {"symstr", kSymbol, 64},
      {"errno", kErrno},
      {"string", kString},
      {"ustring", kUserString},
      {"bytes", kBytes},
  };
  return kNames;
}

std::span<const SpecialName> SpecialNames() {
  static constexpr SpecialName kNames[] = {
      {"retval", Kind::kReturned},   {"rv", Kind::kReturned},    {"duration", Kind::kDuration},
      {"params", Kind::kParameters}, {"vars", Kind::kVariables}, {"comm", Kind::kComm},
      {"COMM", Kind::kComm},         {"stack", Kind::kStack},    {"call", Kind::kCall},
  };
  return kNames;
}

std::string Spell(const Expression& expression) {
  const auto& [kind, name, number, operands] = expression;
  switch (kind) {
    case Kind::kVariable:
      return name;
    case Kind::kNumber:
      return std::to_string(number);
    case Kind::kMember:
      return SpellBase(operands[0]) + "." + name;
    case Kind::kArrow:
      return SpellBase(operands[0]) + "->" + name;
    case Kind::kDereference:
      return "*" + Spell(operands[0]);
    case Kind::kAddressOf:
      return "&" + Spell(operands[0]);
    case Kind::kIndex:
      return fmt::format("{}[{}]", SpellBase(operands[0]), Spell(operands[1]));
    case Kind::kSlice:
      return fmt::format("{}[{}..{}]", SpellBase(operands[0]), operands[1].number,
                         operands[2].number);
    case Kind::kCast:
      return fmt::format("({}{}){}", name, std::string(number, '*'), Spell(operands[0]));
    case Kind::kRegister:
      return "%" + name;
    case Kind::kMemory:
    case Kind::kUserMemory:
      return SpellMemory(expression);
    case Kind::kStackEntry:
      return fmt::format("$stack{}", number);
    case Kind::kSymbol:
      return number == 0 ? "@" + name : fmt::format("@{}{:+}", name, number);
    case Kind::kAbsolute:
      return fmt::format("@{:#x}", static_cast<uint64_t>(number));
    case Kind::kFileOffset:
      return fmt::format("@+{:#x}", static_cast<uint64_t>(number));
    case Kind::kImmediate:
      return fmt::format("\\{}", number);
    case Kind::kText:
      return "\\\"" + name + "\"";
    case Kind::kArgument:
      return fmt::format("$arg{}", number);
    default:
      return fmt::format("${}", std::ranges::find(SpecialNames(), kind, &SpecialName::kind)->name);
  }
}

std::string Spell(const Argument& argument) {
  return (argument.name.empty() ? "" : argument.name + "=") + Spell(argument.value) +
         SpellConversion(argument.conversion);
}

std::string Spell(std::span<const Argument> arguments) {
  std::string text;
  for (const Argument& argument : arguments) text += (text.empty() ? "" : " ") + Spell(argument);
  return text;
}

}  // namespace tracerd::spec

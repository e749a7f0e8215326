// The grammar of an argument's value, and the names that parsing and spelling share.
//
//   value   = '*' value | '&' value | '(' TYPE '*'... ')' value | primary postfix...
//   postfix = '.' NAME | '->' NAME | '[' value ']' | '[' NUMBER '..' NUMBER ']'
//   primary = NAME | '$' NAME | '%' REGISTER | '@' ADDRESS | '\' CONSTANT | '(' value ')'
//           | ('+' | '-') ['u'] NUMBER '(' value ')'

#pragma once

#include <span>
#include <string_view>

#include "lib/spec/argument.h"
#include "lib/spec/argument_scanner.h"

namespace tracerd::spec {

absl::StatusOr<Expression> ParseValue(ArgumentScanner& scanner);

// An index or a length, which may also be a plain number, and then `closer`.
absl::StatusOr<Expression> ParseEnclosed(ArgumentScanner& scanner, std::string_view closer);

struct NamedConversion {
  std::string_view name;
  Conversion::Kind kind;
  uint32_t bits = 0;
};

struct SpecialName {
  std::string_view name;
  Expression::Kind kind;
};

// Where two names mean the same, the first is the standard one.
std::span<const NamedConversion> NamedConversions();
std::span<const SpecialName> SpecialNames();

}  // namespace tracerd::spec

#include "lib/spec/argument.h"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/spec/argument_expression.h"

namespace tracerd::spec {
namespace {

using Kind = Conversion::Kind;

constexpr int64_t kMaxCount = 1 << 20;

bool IsWidth(int64_t bits) { return bits == 8 || bits == 16 || bits == 32 || bits == 64; }

// After "b": "WIDTH@OFFSET/CONTAINER".
absl::StatusOr<Conversion> ParseBitfield(ArgumentScanner& scanner) {
  const size_t start = scanner.position();
  ASSIGN_OR_RETURN(const int64_t width, scanner.TakeNumber());
  RETURN_IF_ERROR(scanner.Expect("@"));
  ASSIGN_OR_RETURN(const int64_t offset, scanner.TakeNumber());
  RETURN_IF_ERROR(scanner.Expect("/"));
  ASSIGN_OR_RETURN(const int64_t bits, scanner.TakeNumber());
  if (!IsWidth(bits) || width < 1 || offset < 0 || width > bits || offset > bits - width) {
    return scanner.ErrorAt(start, "a bitfield must lie within a container of 8, 16, 32 or 64 bits");
  }
  return Conversion{.kind = Kind::kBitfield,
                    .bits = static_cast<uint32_t>(bits),
                    .bit_width = static_cast<uint32_t>(width),
                    .bit_offset = static_cast<uint32_t>(offset)};
}

absl::StatusOr<Conversion> ParseTypeName(ArgumentScanner& scanner) {
  if (scanner.Peek() == 'b' && IsDigit(scanner.Peek(1))) {
    scanner.Take("b");
    return ParseBitfield(scanner);
  }
  const size_t start = scanner.position();
  const std::string_view word = scanner.TakeWord();
  std::vector<std::string> names;
  for (const NamedConversion& named : NamedConversions()) {
    if (word == named.name) return Conversion{.kind = named.kind, .bits = named.bits};
    names.emplace_back(named.name);
  }
  const std::string problem = word.empty() ? "expected a type" : "unknown type " + Quoted(word);
  const std::vector<std::string> near = NearNames(word, names, 1);
  return scanner.ErrorAt(
      start, problem + (near.empty() || word.empty()
                            ? "; use u8..u64, s8..s64, x8..x64, string, ustring, bytes(N) or errno"
                            : "; did you mean " + Quoted(near[0]) + "?"));
}

absl::StatusOr<Conversion> ParseConversion(ArgumentScanner& scanner) {
  ASSIGN_OR_RETURN(Conversion conversion, ParseTypeName(scanner));
  const bool sized = conversion.kind == Kind::kString || conversion.kind == Kind::kUserString ||
                     conversion.kind == Kind::kBytes;
  if (sized && scanner.Take("(")) {
    ASSIGN_OR_RETURN(conversion.length, ParseEnclosed(scanner, ")"));
  }
  const size_t start = scanner.position();
  if (scanner.Take("[")) {
    ASSIGN_OR_RETURN(const int64_t count, scanner.TakeNumber());
    if (count < 1 || count > kMaxCount) {
      return scanner.ErrorAt(start + 1, fmt::format("a count must be from 1 to {}", kMaxCount));
    }
    conversion.count = count;
    RETURN_IF_ERROR(scanner.Expect("]"));
  }
  return conversion;
}

// "name=", if that is what comes next.
absl::StatusOr<std::string> ParseFieldName(ArgumentScanner& scanner) {
  ArgumentScanner ahead = scanner;
  const std::string_view word = ahead.TakeWord();
  if (!ahead.Take("=")) return "";
  if (!IsIdentifier(word)) {
    return scanner.Error("a field's name has letters, digits and '_', and no digit first");
  }
  if (word.size() > kMaxFieldNameBytes) {
    return scanner.Error(
        fmt::format("a field's name is over the limit of {} characters", kMaxFieldNameBytes));
  }
  scanner = ahead;
  return std::string(word);
}

absl::StatusOr<Argument> ParseArgument(ArgumentScanner& scanner) {
  const size_t start = scanner.position();
  Argument argument;
  ASSIGN_OR_RETURN(argument.name, ParseFieldName(scanner));
  ASSIGN_OR_RETURN(argument.value, ParseValue(scanner));
  if (scanner.Take(":")) {
    ASSIGN_OR_RETURN(argument.conversion, ParseConversion(scanner));
  }
  if (IsWildcard(argument.value) &&
      (!argument.name.empty() || argument.conversion.kind != Kind::kNone)) {
    return scanner.ErrorAt(start, Spell(argument.value) + " takes no name and no type");
  }
  return argument;
}

bool SkipSeparators(ArgumentScanner& scanner, Separator separator) {
  const size_t start = scanner.position();
  do {
    scanner.SkipSpaces();
  } while (separator == Separator::kComma && scanner.Take(","));
  return scanner.position() != start;
}

}  // namespace

absl::StatusOr<std::vector<Argument>> ParseArguments(std::string_view spec, size_t position,
                                                     Separator separator) {
  ArgumentScanner scanner(spec, std::min(position, spec.size()));
  std::vector<Argument> arguments;
  SkipSeparators(scanner, separator);
  while (!scanner.AtEnd()) {
    const size_t start = scanner.position();
    if (arguments.size() == kMaxFields) {
      return LimitExceeded(fmt::format(
          "the spec passes the limit of {} fields; split it into several probes", kMaxFields));
    }
    ASSIGN_OR_RETURN(Argument argument, ParseArgument(scanner));
    if (!argument.name.empty() && std::ranges::count(arguments, argument.name, &Argument::name)) {
      return scanner.ErrorAt(start, "two fields are named " + Quoted(argument.name));
    }
    arguments.push_back(std::move(argument));
    if (!SkipSeparators(scanner, separator) && !scanner.AtEnd()) {
      return scanner.Error(scanner.Peek() == ','
                               ? "arguments are separated by spaces"
                               : "unexpected text; an argument is [name=]VALUE[:TYPE]");
    }
  }
  return arguments;
}

}  // namespace tracerd::spec

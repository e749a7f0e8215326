#include "lib/spec/argument_scanner.h"

#include "absl/strings/ascii.h"
#include "lib/base/units.h"

namespace tracerd::spec {

bool ArgumentScanner::Take(std::string_view text) {
  if (!rest().starts_with(text)) return false;
  position_ += text.size();
  return true;
}

absl::Status ArgumentScanner::Expect(std::string_view text) {
  return Take(text) ? absl::OkStatus() : Error("expected " + Quoted(text));
}

void ArgumentScanner::SkipSpaces() {
  while (absl::ascii_isspace(Peek())) ++position_;
}

std::string_view ArgumentScanner::TakeWord() {
  const size_t start = position_;
  while (!AtEnd()) {
    const size_t length = Utf8CharacterLength(rest());
    const bool letter = length > 1 ? !IsControlCharacter(rest().substr(0, length))
                                   : absl::ascii_isalnum(Peek()) || Peek() == '_';
    if (!letter) break;
    position_ += length;
  }
  return spec_.substr(start, position_ - start);
}

absl::StatusOr<int64_t> ArgumentScanner::TakeNumber() {
  const size_t start = position_;
  const bool negative = Take("-");
  if (!negative) Take("+");
  if (!IsDigit(Peek())) return Error("expected a number");
  const bool hexadecimal = Take("0x") || Take("0X");
  const std::string_view digits = TakeWord();
  const int base = hexadecimal ? 16 : digits.starts_with('0') ? 8 : 10;
  const std::optional<uint64_t> value = ParseInteger<uint64_t>(digits, base);
  if (!value) return ErrorAt(start, "not a number of at most 64 bits");
  return static_cast<int64_t>(negative ? -*value : *value);
}

}  // namespace tracerd::spec

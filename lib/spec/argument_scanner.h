// A position in a spec, and the words and numbers that arguments are made of.

#pragma once

#include <cstdint>
#include <string_view>

#include "lib/base/status.h"
#include "lib/base/text.h"

namespace tracerd::spec {

inline bool IsDigit(char c) { return c >= '0' && c <= '9'; }

// A copy serves to look ahead.
class ArgumentScanner {
 public:
  ArgumentScanner(std::string_view spec, size_t position) : spec_(spec), position_(position) {}

  size_t position() const { return position_; }
  bool AtEnd() const { return position_ == spec_.size(); }
  std::string_view rest() const { return spec_.substr(position_); }
  char Peek(size_t ahead = 0) const { return ahead < rest().size() ? rest()[ahead] : '\0'; }

  // Moves past `text` if it comes next.
  bool Take(std::string_view text);
  absl::Status Expect(std::string_view text);
  void SkipSpaces();

  // Letters, digits, '_' and valid UTF-8 beyond ASCII, which Go and Rust allow in names.
  std::string_view TakeWord();

  // Decimal, 0x hexadecimal or 0 octal, with an optional sign. Wraps around above INT64_MAX.
  absl::StatusOr<int64_t> TakeNumber();

  absl::Status Error(std::string_view message) const { return ErrorAt(position_, message); }
  absl::Status ErrorAt(size_t position, std::string_view message) const {
    return SyntaxError(spec_, position, message);
  }

 private:
  std::string_view spec_;
  size_t position_;
};

}  // namespace tracerd::spec

// Cuts the words of a place out of a spec. Names of C++, Rust and Go hold spaces, commas, colons
// and the very signs that end a C name, so a word's end depends on the brackets around it.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lib/base/status.h"
#include "lib/spec/argument.h"

namespace tracerd::spec {

class PlaceScanner {
 public:
  PlaceScanner(std::string_view spec, size_t position, Separator separator)
      : spec_(spec), position_(position), separator_(separator) {}

  size_t position() const { return position_; }
  std::string_view rest() const { return spec_.substr(position_); }

  // Whether the place ends here.
  bool AtEnd() const { return IsEnd(position_); }

  // Moves past `text` if that comes next.
  bool Take(std::string_view text);

  // Each of these names `what` in its error if there is none.
  absl::StatusOr<std::string> TakeWord(std::string_view what);
  absl::StatusOr<uint64_t> TakeNumber(std::string_view what, uint64_t most);
  absl::StatusOr<std::string> TakePattern();

  // An error with its caret at the current position.
  absl::Status Fail(std::string_view message) const;

 private:
  bool IsEnd(size_t at) const;
  bool EndsWord(size_t at) const;
  size_t LengthOfOperator() const;
  size_t LengthOfQualifier() const;
  absl::StatusOr<std::string> TakeBareWord();
  absl::StatusOr<std::string_view> TakeQuoted();

  std::string_view spec_;
  size_t position_;
  Separator separator_;
};

}  // namespace tracerd::spec

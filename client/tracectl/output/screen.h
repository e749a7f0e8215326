// A view that is drawn again and again: in place on a terminal, and one below the other elsewhere.

#pragma once

#include <cstddef>
#include <string_view>

#include "client/tracectl/output/output.h"

namespace tracerd::tracectl {

class Screen {
 public:
  explicit Screen(Output& output);

  bool is_terminal() const { return is_terminal_; }

  // The terminal's size at this moment, or 80 by 24.
  size_t columns() const;
  size_t rows() const;

  // Takes the place of the last view. `lines` must be printable. On a terminal, what does not fit
  // is cut, and the last row says so.
  absl::Status Draw(std::string_view lines);

  // The same, but nothing is cut, and it stays.
  absl::Status DrawFinal(std::string_view lines);

  // Call it before anything else is written to the terminal. The next view goes below that.
  absl::Status Erase();

 private:
  std::string TakeEraser();

  Output& output_;
  const bool is_terminal_;
  size_t drawn_rows_ = 0;
  bool has_drawn_ = false;
};

}  // namespace tracerd::tracectl

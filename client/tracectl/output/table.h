// Aligned columns of text.

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tracerd/client/time.h"

namespace tracerd::tracectl {

using Row = std::vector<std::string>;

// One line for each row, with two spaces between columns. Every cell is made printable.
std::string FormatTable(const std::vector<Row>& rows, std::string_view indent = "");

// Pads the cells of the first `columns` columns on the left, as suits numbers. All rows have those.
void AlignRight(std::vector<Row>& rows, size_t columns);

// A cell that is never empty.
inline std::string OrDash(const std::string& text) { return text.empty() ? "-" : text; }

// "1 site" or "3 sites".
std::string Count(uint64_t count, std::string_view noun);

// "2026-01-02T03:04:05Z".
std::string FormatSecond(client::Time time);

// "1h30m" or "250ms".
std::string FormatSpan(std::chrono::nanoseconds span);

// "12500", or "0.4" for what is rare.
std::string FormatRate(double per_second);

// "12.5%" for 0.125.
std::string FormatShare(double share);

}  // namespace tracerd::tracectl

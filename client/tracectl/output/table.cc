#include "client/tracectl/output/table.h"

#include <fmt/format.h>

#include <algorithm>

#include "client/tracectl/output/json.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

// One very long cell, such as a template's name, must not push every other row off the screen.
constexpr size_t kWidestColumn = 48;

}  // namespace

std::string FormatTable(const std::vector<Row>& rows, std::string_view indent) {
  std::vector<size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      const size_t width = Printable(row[i]).size();
      if (width <= kWidestColumn) widths[i] = std::max(widths[i], width);
    }
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      line += fmt::format("{:<{}}  ", Printable(row[i]), widths[i]);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string Count(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string FormatSecond(client::Time time) {
  const std::string full = FormatTime(time);
  return full.substr(0, full.rfind('.')) + "Z";
}

}  // namespace tracerd::tracectl

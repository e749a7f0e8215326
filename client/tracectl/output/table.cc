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

void AlignRight(std::vector<Row>& rows, size_t columns) {
  for (size_t i = 0; i < columns; ++i) {
    size_t width = 0;
    for (const Row& row : rows) width = std::max(width, row[i].size());
    for (Row& row : rows) row[i].insert(0, width - row[i].size(), ' ');
  }
}

std::string Count(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string FormatSecond(client::Time time) {
  const std::string full = FormatTime(time);
  return full.substr(0, full.rfind('.')) + "Z";
}

std::string FormatSpan(std::chrono::nanoseconds span) {
  constexpr std::pair<std::string_view, int64_t> kUnits[] = {
      {"h", 3'600'000'000'000}, {"m", 60'000'000'000}, {"s", 1'000'000'000},
      {"ms", 1'000'000},        {"us", 1'000},         {"ns", 1}};
  std::string text;
  int64_t rest_ns = span.count();
  for (const auto& [name, unit_ns] : kUnits) {
    if (rest_ns >= unit_ns) text += fmt::format("{}{}", rest_ns / unit_ns, name);
    rest_ns %= unit_ns;
  }
  return text.empty() ? "0s" : text;
}

std::string FormatRate(double per_second) {
  return fmt::format("{:.{}f}", per_second, per_second > 0 && per_second < 10 ? 1 : 0);
}

std::string FormatShare(double share) { return fmt::format("{:.1f}%", 100 * share); }

}  // namespace tracerd::tracectl

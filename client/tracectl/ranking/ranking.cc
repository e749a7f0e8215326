#include "client/tracectl/ranking/ranking.h"

#include <fmt/format.h>

#include <cctype>

#include "client/tracectl/option_values.h"
#include "client/tracectl/output/field_formatter.h"
#include "client/tracectl/output/output.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::tracectl {
namespace {

constexpr size_t kScreenfulRows = 30;

double Share(uint64_t millionths) { return static_cast<double>(millionths) / 1e6; }

}  // namespace

std::vector<Option> RankOptions(RankSettings& settings) {
  return {{"--sort", "KEY", "The column to sort by, in lower case; by default the first",
           Store(settings.sort, Verbatim)},
          {"--limit", "N", fmt::format("Show the first N rows ({}; in JSON, all)", kScreenfulRows),
           Store(settings.limit, ParseCount)}};
}

std::string FormatFigure(uint64_t value, Measure measure) {
  if (measure == Measure::kNs) return value == 0 ? "0" : FormatDuration(value);
  if (measure == Measure::kBytes) return value == 0 ? "0" : FormatSize(value);
  return measure == Measure::kShare ? FormatShare(Share(value)) : std::to_string(value);
}

void AddFigure(JsonObject& record, std::string_view key, uint64_t value, Measure measure) {
  if (measure == Measure::kShare) {
    record.Add(key, Share(value));
  } else {
    record.Add(key, value);
  }
}

std::string FormatRanking(std::vector<Row> rows, size_t figures,
                          std::span<const std::string> below) {
  for (size_t column = 0; column < figures; ++column) {
    for (char& c : rows[0][column]) c = static_cast<char>(std::toupper(c));
  }
  AlignRight(rows, figures);
  const std::string table = FormatTable(rows);
  std::string text;
  size_t index = 0;
  for (const std::string_view line : Split(table, '\n')) {
    text += fmt::format("{}\n{}", line, index == 0 ? "" : below[index - 1]);
    ++index;
  }
  return text;
}

size_t RowsToShow(size_t rows, const RankSettings& settings, bool json) {
  if (settings.limit) return std::min<uint64_t>(rows, *settings.limit);
  if (json || rows <= kScreenfulRows) return rows;
  Say(fmt::format("showing {} of {} rows; --limit shows more", kScreenfulRows, rows));
  return kScreenfulRows;
}

}  // namespace tracerd::tracectl

// A table of figures that is sorted by any of them, cut to its first rows, and written as text or
// as JSON records.

#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/tracectl/option_values.h"
#include "client/tracectl/output/json.h"
#include "client/tracectl/output/table.h"
#include "client/tracectl/verb.h"

namespace tracerd::tracectl {

// A share is in millionths.
enum class Measure : uint8_t { kCount, kNs, kBytes, kShare };

template <typename T>
struct Figure {
  std::string_view name;  // for --sort, and in capitals the column's heading
  std::string_view json_key;
  Measure measure{};
  uint64_t (*of)(const T&) = nullptr;
};

// All of a row but its figures.
struct Label {
  JsonObject record;
  Row cells;
  std::string below;  // printable lines, such as a stack
};

struct RankSettings {
  std::string sort;
  std::optional<uint64_t> limit;  // by default a screenful of text, and all of JSON
};

std::vector<Option> RankOptions(RankSettings& settings);

std::string FormatFigure(uint64_t value, Measure measure);
void AddFigure(JsonObject& record, std::string_view key, uint64_t value, Measure measure);

// The first row is the heading. The first `figures` columns are aligned to the right, and each
// later row is followed by its entry of `below`.
std::string FormatRanking(std::vector<Row> rows, size_t figures,
                          std::span<const std::string> below);

// Says on standard error if that leaves rows out unasked.
size_t RowsToShow(size_t rows, const RankSettings& settings, bool json);

template <typename T>
class Ranking {
 public:
  // The first figure is the default order.
  static absl::StatusOr<Ranking> Create(std::vector<Figure<T>> figures, RankSettings settings) {
    const auto name = [](const Figure<T>& figure) { return std::string(figure.name); };
    const absl::StatusOr<size_t> order =
        settings.sort.empty() ? size_t{0} : ParseChoice(settings.sort, Map(figures, name));
    RETURN_IF_ERROR(WithContext(order.status(), "--sort"));
    return Ranking(std::move(figures), std::move(settings), *order);
  }

  // The largest first, and equal ones in the order given.
  std::vector<const T*> Select(std::vector<const T*> items, bool json) const {
    const auto of = figures_[order_].of;
    std::stable_sort(items.begin(), items.end(),
                     [of](const T* a, const T* b) { return of(*a) > of(*b); });
    items.resize(RowsToShow(items.size(), settings_, json));
    return items;
  }

  JsonObject WithFigures(JsonObject record, const T& item) const {
    for (const Figure<T>& one : figures_)
      AddFigure(record, one.json_key, one.of(item), one.measure);
    return record;
  }

  // `headings` are those of a label's cells.
  std::string Format(std::vector<const T*> items, bool json, const Row& headings,
                     const std::function<Label(const T&)>& label_of) const {
    std::string records;
    std::vector<Row> rows = {Map(figures_, [](const auto& one) { return std::string(one.name); })};
    rows[0].insert(rows[0].end(), headings.begin(), headings.end());
    std::vector<std::string> below;
    for (const T* item : Select(std::move(items), json)) {
      Label label = label_of(*item);
      if (json) {
        records += WithFigures(std::move(label.record), *item).Line();
        continue;
      }
      Row& row = rows.emplace_back();
      for (const Figure<T>& one : figures_) row.push_back(FormatFigure(one.of(*item), one.measure));
      row.insert(row.end(), label.cells.begin(), label.cells.end());
      below.push_back(std::move(label.below));
    }
    return json ? records : FormatRanking(std::move(rows), figures_.size(), below);
  }

 private:
  Ranking(std::vector<Figure<T>> figures, RankSettings settings, size_t order)
      : figures_(std::move(figures)), settings_(std::move(settings)), order_(order) {}

  std::vector<Figure<T>> figures_;
  RankSettings settings_;
  size_t order_;
};

}  // namespace tracerd::tracectl

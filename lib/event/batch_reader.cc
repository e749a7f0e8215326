#include "lib/event/batch_reader.h"

#include <fmt/format.h>

#include "lib/base/text.h"
#include "lib/event/stack_table.h"

namespace tracerd::event {
namespace {

absl::Status BadBatch(std::string_view problem) {
  return Error(absl::StatusCode::kDataLoss, "BAD_BATCH",
               fmt::format("a batch of events is damaged: {}", problem));
}

// Whether the rows follow each other, fill `data_size` bytes, and hold whole elements.
bool EndsFit(const ColumnView& column, size_t rows, size_t data_size, size_t element_size) {
  uint32_t begin = 0;
  for (size_t row = 0; row < rows; ++row) {
    const uint32_t end = column.End(row);
    // An element's size is a power of two.
    if (end < begin || (end & (element_size - 1)) != 0) return false;
    begin = end;
  }
  return begin == data_size;
}

absl::StatusOr<ColumnView> ReadColumn(const v1::Column& column, const Leaf& leaf, size_t rows) {
  const v1::Type& type = *leaf.type;
  ColumnView view{.data = column.data().data(),
                  .status = column.status().empty() ? nullptr : column.status().data()};
  bool fits = column.status().empty() || column.status().size() == rows;
  if (IsScalar(type.kind())) {
    view.scalar_size = type.size();
    view.is_signed = IsSigned(type.kind());
    fits = fits && column.data().size() == rows * type.size();
  } else {
    view.ends = column.ends().data();
    const size_t element_size = type.kind() == v1::KIND_ARRAY ? type.element().size() : 1;
    fits = fits && column.ends().size() == rows * sizeof(uint32_t) &&
           EndsFit(view, rows, column.data().size(), element_size);
  }
  if (!fits) return BadBatch(fmt::format("column {} is not {} rows", Quoted(leaf.path), rows));
  return view;
}

absl::StatusOr<std::vector<ColumnView>> ReadTable(const v1::Table& table,
                                                  const std::vector<Leaf>* leaves) {
  if (leaves == nullptr) return BadBatch(fmt::format("schema {} is unknown", table.schema_id()));
  if (leaves->size() != static_cast<size_t>(table.columns_size())) {
    return BadBatch(fmt::format("schema {} needs {} columns, not {}", table.schema_id(),
                                leaves->size(), table.columns_size()));
  }
  std::vector<ColumnView> views(leaves->size());
  for (int i = 0; i < table.columns_size(); ++i) {
    ASSIGN_OR_RETURN(views[i], ReadColumn(table.columns(i), (*leaves)[i], table.count()));
  }
  return views;
}

template <typename T>
T Element(const std::string& packed, size_t index) {
  return Load<T>(packed.data() + index * sizeof(T));
}

absl::StatusOr<std::vector<EventHead>> ReadHeads(const v1::Columns& columns, size_t count) {
  const size_t short_bytes = count * sizeof(uint16_t);
  if (columns.mono_ns().size() != count * sizeof(uint64_t) || columns.cpu().size() != short_bytes ||
      columns.task_index().size() != short_bytes || columns.table_index().size() != short_bytes) {
    return BadBatch(fmt::format("its times, CPUs and indexes are not those of {} events", count));
  }
  if (columns.has_stacks() && !IsSound(columns.stacks(), count)) {
    return BadBatch("its stacks do not fit its events or their names");
  }
  std::vector<EventHead> heads(count);
  std::vector<uint32_t> rows_taken(columns.tables_size());
  for (size_t i = 0; i < count; ++i) {
    EventHead& head = heads[i];
    head.mono_ns = Element<uint64_t>(columns.mono_ns(), i);
    head.cpu = Element<uint16_t>(columns.cpu(), i);
    head.task = Element<uint16_t>(columns.task_index(), i);
    head.table = Element<uint16_t>(columns.table_index(), i);
    if (head.task >= columns.tasks_size() || head.table >= columns.tables_size()) {
      return BadBatch(fmt::format("event {} names a task or table that is not there", i));
    }
    head.row = rows_taken[head.table]++;
  }
  for (size_t i = 0; i < count && columns.has_stacks(); ++i) {
    heads[i].stack = StackIndexOf(columns.stacks(), i);
  }
  for (int i = 0; i < columns.tables_size(); ++i) {
    if (rows_taken[i] != columns.tables(i).count()) {
      return BadBatch(fmt::format("table {} has {} rows for {} events", i,
                                  columns.tables(i).count(), rows_taken[i]));
    }
  }
  return heads;
}

}  // namespace

absl::StatusOr<BatchView> ReadBatch(const v1::Batch& batch, const FindLeaves& find_leaves) {
  BatchView view;
  ASSIGN_OR_RETURN(view.events, ReadHeads(batch.columns(), batch.count()));
  for (const v1::Table& table : batch.columns().tables()) {
    ASSIGN_OR_RETURN(view.tables.emplace_back(), ReadTable(table, find_leaves(table.schema_id())));
  }
  return view;
}

}  // namespace tracerd::event

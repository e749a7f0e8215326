#include "lib/event/batch_selection.h"

#include <vector>

#include "lib/event/stack_table.h"

namespace tracerd::event {
namespace {

constexpr int kUnused = -1;

template <typename T>
void Append(std::string* out, T value) {
  out->append(reinterpret_cast<const char*>(&value), sizeof value);
}

void CopyRows(const ColumnView& column, std::span<const uint32_t> rows, v1::Column& out) {
  std::string& data = *out.mutable_data();
  for (const size_t row : rows) {
    if (column.status != nullptr) out.mutable_status()->push_back(column.status[row]);
    if (column.is_scalar()) {
      data.append(column.data + row * column.scalar_size, column.scalar_size);
    } else {
      data += column.Bytes(row);
      Append<uint32_t>(out.mutable_ends(), data.size());
    }
  }
}

}  // namespace

v1::Batch SelectEvents(const v1::Batch& batch, const BatchView& view,
                       std::span<const uint32_t> chosen) {
  const v1::Columns& columns = batch.columns();
  v1::Batch selection;
  selection.set_count(chosen.size());
  *selection.mutable_symbols() = batch.symbols();
  v1::Columns& out = *selection.mutable_columns();
  out.set_wall_offset_ns(columns.wall_offset_ns());
  if (columns.has_stacks()) *out.mutable_stacks() = SelectStacks(columns.stacks(), chosen);

  std::vector<int> task_indexes(columns.tasks_size(), kUnused);
  std::vector<int> table_indexes(columns.tables_size(), kUnused);
  std::vector<std::vector<uint32_t>> rows(columns.tables_size());
  for (const uint32_t index : chosen) {
    const EventHead& head = view.events[index];
    if (task_indexes[head.task] == kUnused) {
      task_indexes[head.task] = out.tasks_size();
      *out.add_tasks() = columns.tasks(head.task);
    }
    if (table_indexes[head.table] == kUnused) {
      table_indexes[head.table] = out.tables_size();
      out.add_tables()->set_schema_id(columns.tables(head.table).schema_id());
    }
    Append(out.mutable_mono_ns(), head.mono_ns);
    Append(out.mutable_cpu(), head.cpu);
    Append<uint16_t>(out.mutable_task_index(), task_indexes[head.task]);
    Append<uint16_t>(out.mutable_table_index(), table_indexes[head.table]);
    rows[head.table].push_back(head.row);
  }
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].empty()) continue;
    v1::Table& table = *out.mutable_tables(table_indexes[i]);
    table.set_count(rows[i].size());
    for (const ColumnView& column : view.tables[i]) CopyRows(column, rows[i], *table.add_columns());
  }
  return selection;
}

}  // namespace tracerd::event

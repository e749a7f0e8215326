#include "lib/event/batch_builder.h"

#include <algorithm>

#include "lib/base/bytes.h"

namespace tracerd::event {
namespace {

constexpr size_t kEventOverheadBytes = sizeof(uint64_t) + 3 * sizeof(uint16_t);
constexpr size_t kColumnOverheadBytes = 16;

}  // namespace

void BatchBuilder::Buffer::Append(std::string_view bytes) {
  Reserve(bytes.size());
  std::copy(bytes.begin(), bytes.end(), storage_.data() + size_);
  size_ += bytes.size();
}

void BatchBuilder::Buffer::MoveTo(std::string& out) {
  out.assign(view());
  size_ = 0;
}

uint32_t BatchBuilder::AddTable(const v1::Schema& schema) {
  Table& table = tables_.emplace_back();
  table.schema_id = schema.id();
  for (const Leaf& leaf : Flatten(schema.fields())) {
    Column& column = table.columns.emplace_back();
    column.scalar_size = IsScalar(leaf.type->kind()) ? leaf.type->size() : 0;
    column.kernel_address =
        leaf.type->display() == v1::DISPLAY_KERNEL_SYMBOL && column.scalar_size == sizeof(uint64_t);
  }
  return tables_.size() - 1;
}

uint16_t BatchBuilder::TaskIndex(uint64_t key, const v1::Task& task) {
  if (count_ > 0 && key == last_task_key_) return last_task_index_;
  const auto [entry, is_new] = task_indexes_.try_emplace(key, tasks_.size());
  if (is_new) {
    *tasks_.Add() = task;
    bytes_ += task.ByteSizeLong();
  }
  last_task_key_ = key;
  last_task_index_ = entry->second;
  return last_task_index_;
}

inline void BatchBuilder::AddCell(const Cell& cell, uint32_t row, Column& column) {
  if (cell.status != kWhole) [[unlikely]] {
    column.status.resize(row, kWhole);
    column.status.push_back(static_cast<char>(cell.status));
  }
  if (column.scalar_size != 0) {
    column.data.AppendScalar(cell.missing() ? 0 : cell.bits, column.scalar_size);
    bytes_ += column.scalar_size;
    return;
  }
  const std::string_view bytes = cell.missing() ? std::string_view() : cell.bytes;
  column.data.Append(bytes);
  column.ends.AppendScalar(column.data.view().size(), sizeof(uint32_t));
  bytes_ += bytes.size() + sizeof(uint32_t);
}

void BatchBuilder::Add(uint32_t table, uint64_t mono_ns, uint32_t cpu, uint64_t task_key,
                       const v1::Task& task, std::span<const Cell> cells) {
  Table& target = tables_[table];
  if (target.rows == 0) {
    target.index = used_tables_.size();
    used_tables_.push_back(table);
    bytes_ += kColumnOverheadBytes * target.columns.size();
  }
  times_.AppendScalar(mono_ns, sizeof(uint64_t));
  cpus_.AppendScalar(cpu, sizeof(uint16_t));
  task_column_.AppendScalar(TaskIndex(task_key, task), sizeof(uint16_t));
  table_column_.AppendScalar(target.index, sizeof(uint16_t));
  for (size_t i = 0; i < cells.size(); ++i) AddCell(cells[i], target.rows, target.columns[i]);
  ++target.rows;
  ++count_;
  bytes_ += kEventOverheadBytes;
}

std::vector<uint64_t> BatchBuilder::KernelAddresses() const {
  std::vector<uint64_t> addresses;
  for (const uint32_t table : used_tables_) {
    for (const Column& column : tables_[table].columns) {
      if (!column.kernel_address) continue;
      for (ByteCursor cursor(column.data.view()); !cursor.rest().empty();) {
        const auto address = cursor.Read<uint64_t>();
        if (addresses.empty() || addresses.back() != address) addresses.push_back(address);
      }
    }
  }
  std::sort(addresses.begin(), addresses.end());
  addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
  return addresses;
}

void BatchBuilder::Finish(int64_t wall_offset_ns, v1::Batch& batch) {
  batch.set_count(count_);
  v1::Columns& out = *batch.mutable_columns();
  out.set_wall_offset_ns(wall_offset_ns);
  times_.MoveTo(*out.mutable_mono_ns());
  cpus_.MoveTo(*out.mutable_cpu());
  task_column_.MoveTo(*out.mutable_task_index());
  table_column_.MoveTo(*out.mutable_table_index());
  out.mutable_tasks()->Swap(&tasks_);

  for (const uint32_t used : used_tables_) {
    Table& table = tables_[used];
    v1::Table& out_table = *out.add_tables();
    out_table.set_schema_id(table.schema_id);
    out_table.set_count(table.rows);
    for (Column& column : table.columns) {
      v1::Column& out_column = *out_table.add_columns();
      column.data.MoveTo(*out_column.mutable_data());
      column.ends.MoveTo(*out_column.mutable_ends());
      if (column.status.empty()) continue;
      column.status.resize(table.rows, kWhole);
      out_column.set_status(column.status);
      column.status.clear();
    }
    table.rows = 0;
  }
  used_tables_.clear();
  tasks_.Clear();
  task_indexes_.clear();
  count_ = 0;
  bytes_ = 0;
}

}  // namespace tracerd::event

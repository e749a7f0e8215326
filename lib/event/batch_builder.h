// Packs decoded events into the columns of a batch.

#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "lib/event/cell.h"
#include "lib/event/schema.h"
#include "tracerd/v1/event.pb.h"

namespace tracerd::event {

// Keeps its buffers from one batch to the next, so that adding an event does not allocate. Belongs
// to one thread.
class BatchBuilder {
 public:
  // Makes a table for the events of a schema, and returns the handle that Add() takes.
  uint32_t AddTable(const v1::Schema& schema);

  // `task_key` stands for the content of `task`: equal keys mean equal tasks. `cells` has one cell
  // for each leaf of the table's schema.
  void Add(uint32_t table, uint64_t mono_ns, uint32_t cpu, uint64_t task_key, const v1::Task& task,
           std::span<const Cell> cells);

  uint32_t count() const { return count_; }

  // Roughly the size of the batch on the wire.
  size_t bytes() const { return bytes_; }

  // Whether the 16-bit indexes leave no room for another event.
  bool full() const { return count_ == UINT16_MAX; }

  // The distinct values in this batch of the leaves that are shown as kernel symbols.
  std::vector<uint64_t> KernelAddresses() const;

  // Moves the events into `batch`, and begins the next.
  void Finish(int64_t wall_offset_ns, v1::Batch& batch);

 private:
  // Cheaper to append to than a std::string, which keeps a terminator.
  class Buffer {
   public:
    // Writes all eight bytes and keeps the low `size`, which spares a branch on the size.
    void AppendScalar(uint64_t bits, size_t size) {
      Reserve(sizeof bits);
      std::memcpy(storage_.data() + size_, &bits, sizeof bits);
      size_ += size;
    }
    void Append(std::string_view bytes);
    std::string_view view() const { return {storage_.data(), size_}; }
    void MoveTo(std::string& out);

   private:
    void Reserve(size_t more) {
      if (size_ + more > storage_.size()) storage_.resize(2 * (size_ + more));
    }

    std::vector<char> storage_;
    size_t size_ = 0;
  };

  struct Column {
    uint32_t scalar_size = 0;  // zero where values vary in length
    bool kernel_address = false;
    Buffer data;
    Buffer ends;
    std::string status;  // reaches only to the last row that is not whole
  };

  struct Table {
    uint32_t schema_id = 0;
    uint32_t rows = 0;
    uint16_t index = 0;  // in this batch, once it has a row
    std::vector<Column> columns;
  };

  uint16_t TaskIndex(uint64_t key, const v1::Task& task);
  void AddCell(const Cell& cell, uint32_t row, Column& column);

  std::vector<Table> tables_;
  std::vector<uint32_t> used_tables_;
  google::protobuf::RepeatedPtrField<v1::Task> tasks_;
  absl::flat_hash_map<uint64_t, uint16_t> task_indexes_;
  uint64_t last_task_key_ = 0;
  uint16_t last_task_index_ = 0;
  Buffer times_;
  Buffer cpus_;
  Buffer task_column_;
  Buffer table_column_;
  uint32_t count_ = 0;
  size_t bytes_ = 0;
};

}  // namespace tracerd::event

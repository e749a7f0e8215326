// Turns a stream's schemas and batches into the library's Batch, and holds what a Batch points to.

#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lib/base/status.h"
#include "lib/event/batch_reader.h"
#include "tracerd/client/event.h"

namespace tracerd::client::internal {

// Where a field's or a member's values are.
struct FieldLayout {
  const Type* type = nullptr;
  size_t column = 0;  // unless it has members
  std::vector<FieldLayout> members;
};

// `leaves` points into `wire` and `fields` into `schema`, so it stays where it was made.
struct SchemaData {
  v1::Schema wire;
  std::vector<event::Leaf> leaves;
  Schema schema;
  std::vector<FieldLayout> fields;
};

struct TableData {
  std::shared_ptr<const SchemaData> schema;
  std::vector<event::ColumnView> columns;
  const v1::Batch* wire = nullptr;  // that they point into
  int64_t wall_offset_ns = 0;
};

struct BatchData {
  v1::Batch wire;  // holds the columns' bytes, and the symbols sorted by address
  std::vector<event::EventHead> events;
  std::vector<TableData> tables;
  std::vector<const Schema*> schemas;  // of `tables`
  std::vector<Task> tasks;
  std::vector<Frame> frames;  // of all stacks, one after another
  std::vector<Stack> stacks;
  std::vector<Batch> sources;  // whose tables a merged batch uses, in place of `wire`
};

class BatchDecoder {
 public:
  BatchDecoder() = default;
  // Its tasks name `host`, and its schemas have ids that no other host's have.
  explicit BatchDecoder(std::string host) : host_(std::move(host)) {}

  absl::Status AddSchema(v1::Schema wire);
  absl::StatusOr<Batch> Decode(v1::Batch wire) const;

 private:
  std::string host_;
  std::map<uint32_t, std::shared_ptr<const SchemaData>> schemas_;
};

}  // namespace tracerd::client::internal

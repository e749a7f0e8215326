// Takes decoded values the rest of the way to a subscriber.

#pragma once

#include <span>

#include "lib/event/batch_builder.h"
#include "lib/event/batch_reader.h"
#include "lib/event/rows.h"
#include "tests/fuzz/target.h"

namespace tracerd::fuzz {

inline void Deliver(const event::Fields& fields, std::span<const event::Cell> cells) {
  v1::Schema schema;
  *schema.mutable_fields() = fields;
  const std::vector<event::Leaf> leaves = event::Flatten(fields);
  Require(cells.size() == leaves.size(), "each leaf has a cell");
  event::BatchBuilder builder;
  builder.Add(builder.AddTable(schema), 1, 0, 1, v1::Task(), cells);
  v1::Batch batch;
  builder.Finish(0, batch);
  const absl::Status read = event::ReadBatch(batch, [&](uint32_t) { return &leaves; }).status();
  Require(read.ok(), "a client can read the batch: " + MessageOf(read));
  event::RowConverter rows;
  rows.AddSchema(schema);
  Require(rows.Convert(batch, 1 << 20).size() == 1, "the event becomes a row");
}

}  // namespace tracerd::fuzz

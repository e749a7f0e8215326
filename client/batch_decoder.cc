#include "client/batch_decoder.h"

#include <algorithm>
#include <atomic>

#include "client/from_wire.h"

namespace tracerd::client::internal {
namespace {

// Numbers the leaves in the order of event::Flatten().
std::vector<FieldLayout> LayOut(const std::vector<Field>& fields, size_t& next_column) {
  std::vector<FieldLayout> layouts;
  for (const Field& field : fields) {
    FieldLayout& layout = layouts.emplace_back(FieldLayout{.type = &field.type});
    if (field.type.kind == Kind::kStruct || field.type.kind == Kind::kList) {
      layout.members = LayOut(field.type.members, next_column);
    } else {
      layout.column = next_column++;
    }
  }
  return layouts;
}

void ReadStacks(const v1::StackTable& table, BatchData& data) {
  const auto name = [&](uint32_t index) -> std::string_view {
    return table.names(static_cast<int>(index));
  };
  size_t frames = 0;
  for (const v1::PackedStack& stack : table.stacks()) frames += stack.frames_size();
  data.frames.reserve(frames);  // the stacks point into it
  for (const v1::PackedStack& stack : table.stacks()) {
    for (const uint32_t index : stack.frames()) {
      const v1::PackedFrame& frame = table.frames(static_cast<int>(index));
      data.frames.push_back({name(frame.function()), name(frame.file()), name(frame.module()),
                             name(frame.build_id()), frame.address(), frame.offset(), frame.line(),
                             frame.inlined(), frame.kernel()});
    }
    data.stacks.push_back(
        {std::span(data.frames).last(stack.frames_size()), static_cast<StackCut>(stack.cut())});
  }
}

}  // namespace

absl::Status BatchDecoder::AddSchema(v1::Schema wire) {
  RETURN_IF_ERROR(event::ValidateFields(wire.fields()));
  auto data = std::make_shared<SchemaData>();
  data->wire = std::move(wire);
  data->leaves = event::Flatten(data->wire.fields());
  data->schema = FromWire(data->wire);
  static std::atomic<uint32_t> last_remote_id = 0;
  if (!host_.empty()) data->schema.id = ++last_remote_id;
  size_t next_column = 0;
  data->fields = LayOut(data->schema.fields, next_column);
  // An id never changes its meaning, so the first schema of that id stays.
  schemas_.try_emplace(data->wire.id(), data);
  return absl::OkStatus();
}

absl::StatusOr<Batch> BatchDecoder::Decode(v1::Batch wire) const {
  auto data = std::make_shared<BatchData>();
  data->wire = std::move(wire);
  const auto find_leaves = [this](uint32_t id) {
    const auto found = schemas_.find(id);
    return found == schemas_.end() ? nullptr : &found->second->leaves;
  };
  ASSIGN_OR_RETURN(event::BatchView view, event::ReadBatch(data->wire, find_leaves));

  const v1::Columns& columns = data->wire.columns();
  data->events = std::move(view.events);
  for (int i = 0; i < columns.tables_size(); ++i) {
    const auto& schema = schemas_.at(columns.tables(i).schema_id());
    data->tables.push_back(
        {schema, std::move(view.tables[i]), &data->wire, columns.wall_offset_ns()});
    data->schemas.push_back(&schema->schema);
  }
  ReadStacks(columns.stacks(), *data);
  data->tasks = FromWire(columns.tasks());
  for (Task& task : data->tasks) task.host = host_;
  auto& symbols = *data->wire.mutable_symbols();
  std::sort(symbols.pointer_begin(), symbols.pointer_end(),
            [](const v1::Symbol* a, const v1::Symbol* b) { return a->address() < b->address(); });
  return Batch(std::move(data));
}

}  // namespace tracerd::client::internal

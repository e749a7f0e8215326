#include "lib/aggregate/aggregator.h"

#include <optional>
#include <utility>

#include "lib/aggregate/spec.h"
#include "lib/event/timestamp.h"

namespace tracerd::aggregate {

int64_t Aggregator::Cursor::TimeOf(size_t index) const {
  return event::ToWallNs(view.events[index].mono_ns, batch->columns().wall_offset_ns());
}

Aggregator::Aggregator(v1::Aggregation aggregation, int64_t start_ns)
    : aggregation_(std::move(aggregation)),
      scales_(aggregation_.measures_size()),
      table_(aggregation_.measures_size(), aggregation_.max_keys(), MemoryLimit(aggregation_)),
      start_ns_(start_ns),
      gaps_(start_ns) {
  for (int i = 0; i < aggregation_.measures_size(); ++i) {
    const v1::Measure& measure = aggregation_.measures(i);
    // The guess keeps a metric's form from changing when its probe first resolves.
    SetScale(i, measure.unit_ns() != 0 || measure.field() == "duration");
    if (measure.unit_ns() != 0) scales_[i].factor = measure.unit_ns();
  }
}

void Aggregator::SetScale(int index, bool is_duration) {
  const v1::Measure& measure = aggregation_.measures(index);
  Scale& scale = scales_[index];
  scale.is_duration = is_duration;
  scale.bounds.assign(measure.buckets().begin(), measure.buckets().end());
  if (measure.histogram() && scale.bounds.empty()) scale.bounds = DefaultBuckets(is_duration);
}

absl::Status Aggregator::AddSchema(const v1::Schema& schema) {
  RETURN_IF_ERROR(event::ValidateFields(schema.fields()));
  auto kind = std::make_unique<Kind>();
  kind->schema = schema;
  const event::Fields& fields = kind->schema.fields();
  kind->leaves = event::Flatten(fields);
  for (const std::string& name : aggregation_.by()) {
    kind->keys.emplace_back(name, schema.probe(), fields, kind->leaves);
  }
  for (int i = 0; i < aggregation_.measures_size(); ++i) {
    const v1::Measure& measure = aggregation_.measures(i);
    Input& input = kind->values.emplace_back(measure.field(), schema.probe(), fields, kind->leaves);
    if (!input.is_number()) continue;
    if (measure.unit_ns() == 0 && !std::exchange(scales_[i].is_settled, true)) {
      SetScale(i, input.is_duration());
    }
    // A value in some other unit is better missing than summed.
    const bool fits = measure.unit_ns() == 0 ? input.is_duration() == scales_[i].is_duration
                                             : measure.unit_ns() == 1 || !input.is_duration();
    if (!fits) input = Input();
  }
  kinds_[schema.id()] = std::move(kind);
  return absl::OkStatus();
}

absl::Status Aggregator::CheckSchemas() const {
  std::vector<std::optional<event::Fields>> fields;
  fields.reserve(kinds_.size());
  for (const auto& [id, kind] : kinds_) fields.emplace_back(kind->schema.fields());
  return CheckNames(aggregation_, fields).status();
}

absl::StatusOr<Aggregator::Cursor> Aggregator::Open(const v1::Batch& batch) {
  const auto find_leaves = [this](uint32_t id) {
    const auto found = kinds_.find(id);
    return found != kinds_.end() ? &found->second->leaves : nullptr;
  };
  Cursor cursor{.batch = &batch};
  ASSIGN_OR_RETURN(cursor.view, event::ReadBatch(batch, find_leaves));
  for (const v1::Table& table : batch.columns().tables()) {
    cursor.kinds.push_back(kinds_.at(table.schema_id()).get());
  }
  return cursor;
}

void Aggregator::Add(Cursor& cursor, int64_t until_ns) {
  for (; !cursor.at_end(); ++cursor.next) {
    if (until_ns != INT64_MAX && cursor.TimeOf(cursor.next) >= until_ns) return;
    const event::EventHead& head = cursor.view.events[cursor.next];
    const EventView view{*cursor.batch, head, cursor.view.tables[head.table]};
    Kind& kind = *cursor.kinds[head.table];
    key_.clear();
    for (Input& input : kind.keys) input.AppendTo(view, key_);
    table_.Update(key_, [&](Table::Row& row) {
      ++row.count;
      for (size_t i = 0; i < scales_.size(); ++i) {
        kind.values[i].AddTo(view, scales_[i].factor, scales_[i].bounds, row.statistics[i]);
      }
    });
  }
}

void Aggregator::Note(const v1::SubscribeResponse& message) {
  lost_ += message.lost().count();
  if (message.has_gap()) {
    const v1::Gap& gap = message.gap();
    gaps_.Open(gap.probe(), event::ToWallNs(gap.from()));
    if (gap.has_to()) gaps_.Close(gap.probe(), event::ToWallNs(gap.to()));
  }
  const std::string& code = message.notice().code();
  if (message.has_lost() || message.has_gap() || code == "missed" || code == "throttled") {
    is_complete_ = false;
  }
}

v1::Aggregate Aggregator::Result(int64_t to_ns, bool sketches) {
  v1::Aggregate result;
  *result.mutable_from() = event::ToTimestamp(start_ns_);
  *result.mutable_to() = event::ToTimestamp(to_ns);
  *result.mutable_by() = aggregation_.by();
  *result.mutable_quantiles() = aggregation_.quantiles();
  for (int i = 0; i < aggregation_.measures_size(); ++i) {
    v1::Measure& measure = *result.add_measures() = aggregation_.measures(i);
    measure.set_unit_ns(scales_[i].is_duration ? 1 : 0);
    measure.mutable_buckets()->Assign(scales_[i].bounds.begin(), scales_[i].bounds.end());
  }
  table_.Write(sketches, result);
  result.set_lost(lost_);
  result.set_uncovered_ns(gaps_.TotalNs(to_ns) - uncovered_before_ns_);
  result.set_complete(is_complete_);
  result.set_part_count(1);
  return result;
}

void Aggregator::Restart(int64_t start_ns) {
  table_.Clear();
  start_ns_ = start_ns;
  lost_ = 0;
  uncovered_before_ns_ = gaps_.TotalNs(start_ns);
  is_complete_ = !gaps_.is_open();
}

}  // namespace tracerd::aggregate

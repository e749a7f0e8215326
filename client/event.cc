#include "tracerd/client/event.h"

#include <algorithm>
#include <bit>

#include "client/batch_decoder.h"

namespace tracerd::client {
namespace {

bool IsSigned(Kind kind) { return kind == Kind::kInt || kind == Kind::kEnum; }
bool IsUnsigned(Kind kind) {
  return kind == Kind::kUint || kind == Kind::kPointer || kind == Kind::kBool;
}

bool IsPresent(const Value& value) { return value.missing() == MissingReason::kNone; }

// The bits of an integer that is there, unless only the other signedness can hold it.
std::optional<uint64_t> IntegerBits(const Value& value, bool as_signed) {
  const Kind kind = value.type().kind;
  if (!IsPresent(value) || !(IsSigned(kind) || IsUnsigned(kind))) return std::nullopt;
  if (IsSigned(kind) != as_signed && (value.bits() >> 63) != 0) return std::nullopt;
  return value.bits();
}

std::optional<size_t> IndexOf(const std::vector<Field>& fields, std::string_view name) {
  const auto found = std::ranges::find(fields, name, &Field::name);
  if (found == fields.end()) return std::nullopt;
  return found - fields.begin();
}

}  // namespace

Value::Value(const internal::FieldLayout& layout, const internal::TableData& table, uint32_t row)
    : type_(layout.type), layout_(&layout), table_(&table), row_(row) {
  if (type_->kind == Kind::kStruct || type_->kind == Kind::kList) return;
  const event::ColumnView& column = table.columns[layout.column];
  const uint8_t status = column.Status(row);
  truncated_ = status == event::kTruncated;
  if (status != event::kWhole && !truncated_) {
    missing_ = static_cast<MissingReason>(status);
  } else if (column.is_scalar()) {
    bits_ = column.Bits(row);
  } else {
    bytes_ = column.Bytes(row);
  }
}

std::optional<int64_t> Value::AsInt() const { return IntegerBits(*this, true); }

std::optional<uint64_t> Value::AsUint() const { return IntegerBits(*this, false); }

std::optional<bool> Value::AsBool() const {
  if (!IsPresent(*this) || type_->kind != Kind::kBool) return std::nullopt;
  return bits_ != 0;
}

std::optional<double> Value::AsDouble() const {
  if (!IsPresent(*this) || type_->kind != Kind::kFloat) return std::nullopt;
  if (type_->size == sizeof(float)) return std::bit_cast<float>(static_cast<uint32_t>(bits_));
  return std::bit_cast<double>(bits_);
}

std::optional<std::string_view> Value::AsBytes() const {
  const bool has_bytes = type_->kind == Kind::kString || type_->kind == Kind::kBytes;
  if (!IsPresent(*this) || !has_bytes) return std::nullopt;
  return bytes_;
}

std::optional<std::string_view> Value::AsName() const {
  const bool named = type_->kind == Kind::kEnum || type_->display == Display::kSymbolic;
  if (!named || !IntegerBits(*this, IsSigned(type_->kind))) return std::nullopt;
  const size_t unused_bits = 64 - 8 * type_->size;
  for (const NamedValue& entry : type_->names) {
    if (((bits_ ^ entry.value) << unused_bits) == 0) return entry.name;
  }
  return std::nullopt;
}

size_t Value::size() const {
  if (type_->kind == Kind::kArray) return bytes_.size() / type_->element->size;
  return layout_ == nullptr ? 0 : layout_->members.size();
}

Value Value::operator[](size_t index) const {
  if (type_->kind != Kind::kArray) return {layout_->members[index], *table_, row_};
  const Type& type = *type_->element;
  Value element(type);
  element.bits_ = event::LoadScalar(&bytes_[index * type.size], type.size, IsSigned(type.kind));
  return element;
}

std::optional<Value> Value::Find(std::string_view name) const {
  if (type_->kind != Kind::kStruct) return std::nullopt;
  const auto index = IndexOf(type_->members, name);
  return index ? std::optional((*this)[*index]) : std::nullopt;
}

Event::Event(const internal::BatchData& batch, size_t index) {
  const event::EventHead& head = batch.events[index];
  table_ = &batch.tables[head.table];
  schema_ = batch.schemas[head.table];
  task_ = &batch.tasks[head.task];
  stack_ = head.stack != event::kNoStack ? &batch.stacks[head.stack] : nullptr;
  stack_index_ = head.stack;
  time_ = Time(std::chrono::nanoseconds(head.mono_ns + table_->wall_offset_ns));
  mono_ns_ = head.mono_ns;
  row_ = head.row;
  cpu_ = head.cpu;
  schema_index_ = head.table;
  task_index_ = head.task;
}

[[gnu::flatten]] Value Event::field(size_t index) const {
  return {table_->schema->fields[index], *table_, row_};
}

std::optional<Value> Event::Find(std::string_view name) const {
  const auto index = IndexOf(schema_->fields, name);
  return index ? std::optional(field(*index)) : std::nullopt;
}

const internal::BatchData& internal::DataOf(const Batch& batch) { return *batch.data_; }

size_t Batch::size() const { return data_->events.size(); }

std::span<const Schema* const> Batch::schemas() const { return data_->schemas; }

std::span<const Task> Batch::tasks() const { return data_->tasks; }

std::span<const Stack> Batch::stacks() const { return data_->stacks; }

std::optional<std::string_view> Event::Symbol(uint64_t address) const {
  const auto& symbols = table_->wire->symbols();
  const auto found =
      std::partition_point(symbols.begin(), symbols.end(),
                           [&](const v1::Symbol& symbol) { return symbol.address() < address; });
  if (found == symbols.end() || found->address() != address) return std::nullopt;
  return found->name();
}

}  // namespace tracerd::client

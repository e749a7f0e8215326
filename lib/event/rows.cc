#include "lib/event/rows.h"

#include <google/protobuf/util/time_util.h>

#include <string>

#include "lib/base/bytes.h"
#include "lib/base/text.h"
#include "lib/event/cell.h"
#include "lib/event/schema.h"
#include "lib/event/stack_table.h"

namespace tracerd::event {
namespace {

template <typename T>
T At(const std::string& packed, size_t index) {
  return Load<T>(packed.data() + index * sizeof(T));
}

void SetScalar(const v1::Type& type, const char* data, v1::Value& value) {
  const uint64_t bits = LoadUnsigned(data, type.size());
  const size_t width = 8 * size_t{type.size()};
  switch (type.kind()) {
    case v1::KIND_UINT:
      return value.set_uint_value(bits);
    case v1::KIND_BOOL:
      return value.set_bool_value(bits != 0);
    case v1::KIND_POINTER:
      return value.set_pointer_value(bits);
    case v1::KIND_FLOAT:
      return value.set_float_value(type.size() == 4 ? Load<float>(data) : Load<double>(data));
    case v1::KIND_ENUM:
      for (const v1::NamedValue& named : type.names()) {
        if (SignExtend(named.value(), width) == SignExtend(bits, width)) {
          return value.set_enum_value(named.name());
        }
      }
      [[fallthrough]];
    default:
      return value.set_int_value(SignExtend(bits, width));
  }
}

void SetSequence(const v1::Type& type, std::string_view bytes, v1::Value& value) {
  if (type.kind() == v1::KIND_ARRAY) {
    v1::ListValue& list = *value.mutable_list_value();
    const size_t size = type.element().size();
    for (size_t at = 0; at + size <= bytes.size(); at += size) {
      SetScalar(type.element(), bytes.data() + at, *list.add_values());
    }
  } else if (type.kind() == v1::KIND_STRING && IsUtf8(bytes)) {
    value.set_string_value(std::string(bytes));
  } else {
    value.set_bytes_value(std::string(bytes));
  }
}

// Reads one row of a table, column after column.
class RowReader {
 public:
  RowReader(const v1::Table& table, uint32_t row, v1::Event& event)
      : table_(table), row_(row), event_(event) {}

  void ReadFields(const Fields& fields) {
    for (const v1::Field& field : fields) {
      v1::Value value;
      if (Read(field.type(), field.name(), value)) {
        (*event_.mutable_fields())[field.name()] = std::move(value);
      }
    }
  }

 private:
  uint8_t StatusOf(int column) const {
    const std::string& status = table_.columns(column).status();
    return status.empty() ? kWhole : status[row_];
  }

  static int CountLeaves(const v1::Type& type) {
    if (!HasMembers(type.kind())) return 1;
    int count = 0;
    for (const v1::Field& member : type.members()) count += CountLeaves(member.type());
    return count;
  }

  // A value is missing as a whole when all its leaves are, for one reason.
  bool SkipIfMissing(const v1::Type& type, const std::string& path) {
    const int end = column_ + CountLeaves(type);
    if (end == column_) return false;
    const Cell first{.status = StatusOf(column_)};
    if (!first.missing()) return false;
    for (int column = column_ + 1; column < end; ++column) {
      if (StatusOf(column) != first.status) return false;
    }
    (*event_.mutable_missing())[path] = static_cast<v1::MissingReason>(first.status);
    column_ = end;
    return true;
  }

  bool Read(const v1::Type& type, const std::string& path, v1::Value& value) {
    if (SkipIfMissing(type, path)) return false;
    if (type.kind() == v1::KIND_STRUCT) {
      auto& members = *value.mutable_struct_value()->mutable_members();
      for (const v1::Field& member : type.members()) {
        v1::Value inner;
        if (Read(member.type(), path + "." + member.name(), inner)) {
          members[member.name()] = std::move(inner);
        }
      }
    } else if (type.kind() == v1::KIND_LIST) {
      v1::ListValue& list = *value.mutable_list_value();
      for (const v1::Field& member : type.members()) {
        const std::string inner_path = path + "[" + std::to_string(list.values_size()) + "]";
        Read(member.type(), inner_path, *list.add_values());
      }
    } else {
      if (StatusOf(column_) == kTruncated) event_.add_truncated(path);
      ReadLeaf(type, table_.columns(column_++), value);
    }
    return true;
  }

  void ReadLeaf(const v1::Type& type, const v1::Column& column, v1::Value& value) const {
    if (IsScalar(type.kind())) {
      return SetScalar(type, column.data().data() + size_t{row_} * type.size(), value);
    }
    const uint32_t begin = row_ == 0 ? 0 : At<uint32_t>(column.ends(), row_ - 1);
    const uint32_t end = At<uint32_t>(column.ends(), row_);
    SetSequence(type, std::string_view(column.data()).substr(begin, end - begin), value);
  }

  const v1::Table& table_;
  uint32_t row_;
  v1::Event& event_;
  int column_ = 0;
};

}  // namespace

std::vector<v1::Batch> RowConverter::Convert(const v1::Batch& batch, size_t max_bytes) const {
  const v1::Columns& columns = batch.columns();
  std::vector<uint32_t> next_rows(columns.tables_size());
  std::vector<v1::Batch> batches;
  size_t bytes = max_bytes;
  for (uint32_t i = 0; i < batch.count(); ++i) {
    if (bytes >= max_bytes) {
      *batches.emplace_back().mutable_symbols() = batch.symbols();
      bytes = 0;
    }
    const auto table_index = At<uint16_t>(columns.table_index(), i);
    const v1::Table& table = columns.tables(table_index);
    const v1::Schema& schema = schemas_.at(table.schema_id());

    v1::Event& event = *batches.back().add_rows();
    batches.back().set_count(batches.back().rows_size());
    event.set_probe(schema.probe());
    event.set_schema_id(schema.id());
    event.set_mono_ns(At<uint64_t>(columns.mono_ns(), i));
    *event.mutable_time() = google::protobuf::util::TimeUtil::NanosecondsToTimestamp(
        static_cast<int64_t>(event.mono_ns()) + columns.wall_offset_ns());
    event.set_cpu(At<uint16_t>(columns.cpu(), i));
    *event.mutable_task() = columns.tasks(At<uint16_t>(columns.task_index(), i));
    RowReader(table, next_rows[table_index]++, event).ReadFields(schema.fields());
    if (const uint16_t stack = StackIndexOf(columns.stacks(), i); stack != kNoStack) {
      *event.mutable_stack() = UnpackStack(columns.stacks(), stack);
    }
    bytes += event.ByteSizeLong();
  }
  return batches;
}

}  // namespace tracerd::event

#include "lib/recording/joiner.h"

#include "lib/event/schema.h"

namespace tracerd::recording {
namespace {

constexpr size_t kMaxRememberedBytes = 256 << 20;
constexpr size_t kEntryOverheadBytes = 256;

// Roughly the memory that a reader needs for these fields, each of which has its whole path.
size_t UnpackedBytes(const event::Fields& fields, size_t prefix_bytes) {
  size_t bytes = 0;
  for (const v1::Field& field : fields) {
    const size_t path_bytes = prefix_bytes + field.name().size() + 1;
    bytes += kEntryOverheadBytes + path_bytes + UnpackedBytes(field.type().members(), path_bytes) +
             field.type().names_size() * sizeof(v1::NamedValue);
  }
  return bytes;
}

}  // namespace

absl::StatusOr<bool> Joiner::Admit(v1::SubscribeResponse& message) {
  if (message.has_schema()) return AdmitSchema(*message.mutable_schema());
  if (message.has_gap()) return AdmitGap(message.gap());
  if (message.has_batch()) RETURN_IF_ERROR(Renumber(*message.mutable_batch()));
  return true;
}

absl::StatusOr<bool> Joiner::AdmitSchema(v1::Schema& schema) {
  std::string encoded = schema.SerializeAsString();
  if (const auto known = given_ids_.find(encoded); known != given_ids_.end()) {
    current_ids_[schema.id()] = known->second;
    return false;
  }
  current_ids_.erase(schema.id());
  RETURN_IF_ERROR(event::ValidateFields(schema.fields()));
  RETURN_IF_ERROR(Remember(encoded.size() + UnpackedBytes(schema.fields(), 0)));
  uint32_t id = schema.id();
  while (!taken_ids_.insert(id).second) id = spare_id_--;
  given_ids_.emplace(std::move(encoded), id);
  current_ids_[schema.id()] = id;
  schema.set_id(id);
  return true;
}

absl::Status Joiner::Renumber(v1::Batch& batch) const {
  for (v1::Table& table : *batch.mutable_columns()->mutable_tables()) {
    const auto id = current_ids_.find(table.schema_id());
    if (id == current_ids_.end()) {
      return Error(absl::StatusCode::kDataLoss, "BAD_RECORDING", "a batch lacks its schema");
    }
    table.set_schema_id(id->second);
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> Joiner::AdmitGap(const v1::Gap& gap) {
  GapKey key = KeyOf(gap);
  if (gap.has_to()) {
    if (open_gaps_.erase(key) != 0) remembered_bytes_ -= kEntryOverheadBytes + gap.probe().size();
    return true;
  }
  if (open_gaps_.contains(key)) return false;
  RETURN_IF_ERROR(Remember(gap.probe().size()));
  open_gaps_.insert(std::move(key));
  return true;
}

absl::Status Joiner::Remember(size_t bytes) {
  if (remembered_bytes_ + kEntryOverheadBytes + bytes > kMaxRememberedBytes) {
    return LimitExceeded("the schemas and open gaps of a recording may take at most 256 MiB");
  }
  remembered_bytes_ += kEntryOverheadBytes + bytes;
  return absl::OkStatus();
}

}  // namespace tracerd::recording

#include "lib/tracefs/tracepoint.h"

#include <algorithm>
#include <array>

#include "lib/base/bytes.h"
#include "lib/base/text.h"

namespace tracerd::tracefs {
namespace {

struct CType {
  std::string_view name;
  uint32_t size;
  bool is_signed;
};

// For where the format's own numbers do not tell: the elements of a dynamic array, and system call
// arguments, which are all stored as unsigned 64-bit registers whatever their type.
constexpr auto kCTypes = std::to_array<CType>({
    {"char", 1, true},          {"unsigned char", 1, false},
    {"u8", 1, false},           {"s8", 1, true},
    {"short", 2, true},         {"unsigned short", 2, false},
    {"u16", 2, false},          {"s16", 2, true},
    {"umode_t", 2, false},      {"int", 4, true},
    {"unsigned int", 4, false}, {"unsigned", 4, false},
    {"u32", 4, false},          {"s32", 4, true},
    {"pid_t", 4, true},         {"uid_t", 4, false},
    {"gid_t", 4, false},        {"qid_t", 4, false},
    {"clockid_t", 4, true},     {"timer_t", 4, true},
    {"mqd_t", 4, true},         {"key_t", 4, true},
    {"key_serial_t", 4, true},  {"rwf_t", 4, true},
    {"long", 8, true},          {"unsigned long", 8, false},
    {"u64", 8, false},          {"s64", 8, true},
    {"off_t", 8, true},         {"loff_t", 8, true},
});

// The kernel ends a copied string with this where it cut it, which it does from 63 bytes on.
constexpr std::string_view kCutMark = "...";
constexpr size_t kShortestCut = 63;
constexpr std::string_view kUserCopyPrefix = "__";
constexpr std::string_view kUserCopySuffix = "_val";

const CType* FindCType(std::string_view name) {
  if (name.starts_with("const ")) name.remove_prefix(6);
  if (name.starts_with("__")) name.remove_prefix(2);
  const auto* found = std::ranges::find(kCTypes, name, &CType::name);
  return found == kCTypes.end() ? nullptr : found;
}

bool IsSystemCall(const Format& format) { return format.Find("__syscall_nr") != nullptr; }

v1::Type ScalarType(const std::string& name, uint32_t size, bool is_signed) {
  v1::Type type;
  type.set_source_name(name);
  type.set_size(size);
  if (name.find('*') != std::string::npos && size == sizeof(uint64_t)) {
    type.set_kind(v1::KIND_POINTER);
  } else if (name == "bool") {
    type.set_kind(v1::KIND_BOOL);
  } else {
    type.set_kind(is_signed ? v1::KIND_INT : v1::KIND_UINT);
  }
  return type;
}

v1::Type SequenceType(const Format& format, const FormatField& field) {
  v1::Type type;
  type.set_source_name(field.storage == Storage::kScalar ? field.type : field.type + "[]");
  type.set_kind(v1::KIND_BYTES);
  if (field.storage == Storage::kScalar) return type;

  const CType* known = FindCType(field.type);
  if (known != nullptr && known->name == "char") {
    const bool binary = format.text.find("dynamic_array(" + field.name) != std::string::npos &&
                        format.text.find("_str(" + field.name) == std::string::npos;
    if (!binary) type.set_kind(v1::KIND_STRING);
    return type;
  }
  const uint32_t known_size = known != nullptr ? known->size : 0;
  const uint32_t size = field.elements != 0 ? field.size / field.elements : known_size;
  if (IsScalarSize(size)) {
    type.set_kind(v1::KIND_ARRAY);
    *type.mutable_element() =
        ScalarType(field.type, size, known != nullptr ? known->is_signed : field.is_signed);
  }
  return type;
}

v1::Type TypeOf(const Format& format, const FormatField& field) {
  if (field.storage != Storage::kScalar || !IsScalarSize(field.size)) {
    return SequenceType(format, field);
  }
  const CType* declared = IsSystemCall(format) ? FindCType(field.type) : nullptr;
  if (declared != nullptr && declared->size <= field.size) {
    return ScalarType(field.type, declared->size, declared->is_signed);
  }
  return ScalarType(field.type, field.size, field.is_signed);
}

// "buf" for the field "__buf_val" of a system call, and otherwise "".
std::string_view CopiedArgument(const Format& format, std::string_view name) {
  if (!IsSystemCall(format) || !name.ends_with(kUserCopySuffix)) return {};
  name.remove_suffix(kUserCopySuffix.size());
  return name.starts_with(kUserCopyPrefix) ? name.substr(kUserCopyPrefix.size()) : "";
}

}  // namespace

event::Fields TracepointFields(const Format& format) {
  event::Fields fields;
  for (const FormatField& field : format.fields) {
    v1::Field& out = *fields.Add();
    out.set_name(ToUtf8(field.name));
    *out.mutable_type() = TypeOf(format, field);
  }
  return fields;
}

TracepointDecoder::TracepointDecoder(const Format& format) : cells_(format.fields.size()) {
  for (const FormatField& field : format.fields) {
    const v1::Type type = TypeOf(format, field);
    const FormatField* pointer = format.Find(CopiedArgument(format, field.name));
    const size_t after_pointer = pointer != nullptr ? pointer - format.fields.data() + 1 : 0;
    slots_.push_back({.field = field,
                      .kind = type.kind(),
                      .value_size = type.has_element() ? type.element().size() : type.size(),
                      .user_copy = pointer != nullptr,
                      .length_slot = after_pointer < slots_.size() ? after_pointer : 0});
    fixed_size_ = std::max<size_t>(fixed_size_, field.offset + field.size);
  }
}

bool TracepointDecoder::DecodeSequence(const Slot& slot, std::string_view record,
                                       event::Cell& cell) const {
  size_t offset = slot.field.offset;
  size_t size = slot.field.size != 0 ? slot.field.size : record.size() - offset;
  if (slot.field.storage == Storage::kDataLoc || slot.field.storage == Storage::kRelLoc) {
    const auto locator = Load<uint32_t>(record.data() + offset);
    const size_t base = slot.field.storage == Storage::kRelLoc ? offset + sizeof locator : 0;
    offset = base + (locator & 0xffff);
    size = locator >> 16;
    if (offset + size > record.size()) return false;
  }
  if (slot.kind == v1::KIND_ARRAY) size -= size % slot.value_size;
  cell.bytes = record.substr(offset, size);
  cell.status = event::kWhole;
  if (slot.kind == v1::KIND_STRING) cell.bytes = UpToNul(cell.bytes);
  if (!slot.user_copy) return true;

  const bool text = slot.kind == v1::KIND_STRING;
  const uint64_t full_size = slot.length_slot != 0 ? cells_[slot.length_slot].bits : 0;
  if (size == 0 && (text || full_size != 0)) {
    cell.status = v1::MISSING_REASON_UNREADABLE;
  } else if (text && cell.bytes.size() >= kShortestCut && cell.bytes.ends_with(kCutMark)) {
    cell.bytes.remove_suffix(kCutMark.size());
    cell.status = event::kTruncated;
  } else if (!text && full_size > size) {
    cell.status = event::kTruncated;
  }
  return true;
}

bool TracepointDecoder::Decode(std::string_view record) {
  if (record.size() < fixed_size_) return false;
  event::Cell* cell = cells_.data();
  for (const Slot& slot : slots_) {
    if (event::IsScalar(slot.kind)) {
      const uint64_t bits = LoadUnsigned(record.data() + slot.field.offset, slot.value_size);
      cell->bits = slot.kind == v1::KIND_INT ? SignExtend(bits, 8 * size_t{slot.value_size}) : bits;
    } else if (!DecodeSequence(slot, record, *cell)) {
      return false;
    }
    ++cell;
  }
  return true;
}

const FormatField* TracepointDecoder::DirectField(std::string_view name) const {
  for (const Slot& slot : slots_) {
    if (slot.field.name != name) continue;
    const bool integer = slot.kind == v1::KIND_INT || slot.kind == v1::KIND_UINT;
    // The kernel's filters take any pointer to char for a string.
    const bool pointer =
        slot.kind == v1::KIND_POINTER && slot.field.type.find("char") == std::string::npos;
    const bool same =
        slot.value_size == slot.field.size && (slot.kind == v1::KIND_INT) == slot.field.is_signed;
    return (integer || pointer) && same ? &slot.field : nullptr;
  }
  return nullptr;
}

}  // namespace tracerd::tracefs

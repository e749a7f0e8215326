#include "lib/event/schema.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "lib/base/bytes.h"
#include "lib/base/text.h"

namespace tracerd::event {
namespace {

void AddLeaves(const std::string& path, const v1::Type& type, int field,
               std::vector<Leaf>& leaves) {
  if (!HasMembers(type.kind())) {
    leaves.push_back({path, &type, field});
    return;
  }
  for (int i = 0; i < type.members_size(); ++i) {
    const v1::Field& member = type.members(i);
    const std::string step =
        type.kind() == v1::KIND_LIST ? "[" + std::to_string(i) + "]" : "." + member.name();
    AddLeaves(path + step, member.type(), field, leaves);
  }
}

bool IsValidScalar(const v1::Type& type) {
  return IsScalar(type.kind()) && IsScalarSize(type.size()) &&
         (type.kind() != v1::KIND_FLOAT || type.size() >= 4);
}

bool IsValid(const v1::Type& type) {
  if (HasMembers(type.kind())) {
    return std::ranges::all_of(type.members(), IsValid, &v1::Field::type);
  }
  if (type.kind() == v1::KIND_STRING || type.kind() == v1::KIND_BYTES) return true;
  return IsValidScalar(type.kind() == v1::KIND_ARRAY ? type.element() : type);
}

}  // namespace

std::vector<Leaf> Flatten(const Fields& fields) {
  std::vector<Leaf> leaves;
  for (int i = 0; i < fields.size(); ++i) AddLeaves(fields[i].name(), fields[i].type(), i, leaves);
  return leaves;
}

absl::Status ValidateFields(const Fields& fields) {
  for (const v1::Field& field : fields) {
    if (!IsValid(field.type())) {
      return InvalidArgument("BAD_SCHEMA", "field " + Quoted(field.name()) + " has no valid type");
    }
  }
  return absl::OkStatus();
}

std::string_view MissingReasonName(int reason) {
  static const std::vector<std::string> kNames = [] {
    constexpr std::string_view kPrefix = "MISSING_REASON_";
    std::vector<std::string> names(v1::MissingReason_ARRAYSIZE, "unknown");
    for (int i = 1; i < v1::MissingReason_ARRAYSIZE; ++i) {
      names[i] = absl::AsciiStrToLower(v1::MissingReason_Name(i).substr(kPrefix.size()));
    }
    return names;
  }();
  return kNames[reason > 0 && reason < v1::MissingReason_ARRAYSIZE ? reason : 0];
}

}  // namespace tracerd::event

// The leaves of a schema: its fields depth first, with structs and lists replaced by their members.

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/base/status.h"
#include "tracerd/v1/schema.pb.h"

namespace tracerd::event {

using Fields = google::protobuf::RepeatedPtrField<v1::Field>;

struct Leaf {
  std::string path;      // "n", "corner.x" or "points[1].x"
  const v1::Type* type;  // points into the fields that were flattened
  int field;             // the index of the top-level field that holds it
};

std::vector<Leaf> Flatten(const Fields& fields);

// Whether values of this kind have a fixed width and live in Cell::bits.
inline bool IsScalar(v1::Kind kind) { return kind >= v1::KIND_INT && kind <= v1::KIND_POINTER; }
inline bool IsSigned(v1::Kind kind) { return kind == v1::KIND_INT || kind == v1::KIND_ENUM; }
inline bool HasMembers(v1::Kind kind) { return kind == v1::KIND_STRUCT || kind == v1::KIND_LIST; }

// Checks kinds and sizes, so that code that walks fields from another process can rely on them.
absl::Status ValidateFields(const Fields& fields);

// "null_pointer" for MISSING_REASON_NULL_POINTER, and "unknown" for a reason of a later version.
std::string_view MissingReasonName(int reason);

}  // namespace tracerd::event

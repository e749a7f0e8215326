// What the two event formatters work out once for each schema, and the values that both write
// alike.

#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/tracectl/output/text_buffer.h"
#include "tracerd/client/event.h"

namespace tracerd::tracectl {

// How an output form writes names.
struct Spelling {
  std::string (*key)(std::string_view name);   // what comes before a named value
  std::string (*word)(std::string_view text);  // an enumerator, a flag or a path
};

// A field, a member or an array's element, with its text ready to copy.
struct FieldFormat {
  using Name = std::pair<uint64_t, std::string>;

  std::string key;                   // empty for what is in a list or an array
  std::string path;                  // such as a.b[1]
  uint64_t mask = 0;                 // the bits that a scalar has
  std::vector<Name> names;           // flags in their own order; others by value
  std::vector<FieldFormat> members;  // for an array, its one element

  // The name of exactly this value, or null. Not for flags.
  const std::string* NameOf(uint64_t bits) const;
};

struct SchemaFormat {
  std::string head;  // the text that each of its events has in common
  std::vector<FieldFormat> fields;
};

// Compiles each schema of one stream when it is first used.
class SchemaFormats {
 public:
  using MakeHead = std::string (*)(const client::Schema&);
  SchemaFormats(Spelling spelling, MakeHead head) : spelling_(spelling), head_(head) {}

  // Indexed by Event::schema_index(), and valid until the next call.
  std::span<const SchemaFormat* const> Of(const client::Batch& batch);

 private:
  Spelling spelling_;
  MakeHead head_;
  std::map<uint32_t, SchemaFormat> by_id_;
  std::vector<const SchemaFormat*> of_batch_;
};

// Like Value::missing(), but a struct or list counts too if all its members are, for one reason.
client::MissingReason MissingMembers(const client::Value& value);

inline client::MissingReason MissingAsAWhole(const client::Value& value) {
  const client::Kind kind = value.type().kind;
  const bool has_members = kind == client::Kind::kStruct || kind == client::Kind::kList;
  return has_members ? MissingMembers(value) : value.missing();
}

inline void AppendDecimal(const client::Value& value, TextBuffer& out) {
  const client::Kind kind = value.type().kind;
  if (kind == client::Kind::kInt || kind == client::Kind::kEnum) {
    out.AppendNumber(static_cast<int64_t>(value.bits()));
  } else {
    out.AppendNumber(value.bits());
  }
}

// The shortest text that reads back the same and as a float, or NaN or [-]Infinity within `quote`.
void AppendFloat(const client::Value& value, std::string_view quote, TextBuffer& out);

}  // namespace tracerd::tracectl

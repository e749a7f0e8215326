// An object as an event shows it: the field's type, and where each of its leaves comes from.

#pragma once

#include <optional>
#include <vector>

#include "lib/base/status.h"
#include "lib/symbols/values/access.h"
#include "tracerd/v1/schema.pb.h"

namespace tracerd::symbols::values {

// What is captured of a string, and of an array, unless the spec asks for more.
inline constexpr uint32_t kDefaultBytes = 256;
inline constexpr uint32_t kDefaultElements = 64;

// The memory that holds a string, bytes or an array.
struct Run {
  Term address{};
  std::optional<Term> length;  // in bytes
  uint32_t capacity = kDefaultBytes;
  uint32_t unit = 8;
  bool numbers = false;     // zeros are as likely as anything else, so they do not suggest a fault
  bool open_ended = false;  // it ends at a NUL, which the kernel may look for
};

struct Leaf {
  Term term{};  // a scalar, extended to 64 bits; for other kinds, only whether it is missing
  std::optional<Run> run;
  std::vector<Term> words;  // its bytes, if it is not in memory
  uint32_t size = 0;        // of those
  bool terminated = false;
  bool thread_name = false;
};

struct Value {
  v1::Type type;
  std::vector<Leaf> leaves;
};

// The value according to the object's own type.
absl::StatusOr<Value> Show(Graph& graph, const Object& object);

Value ScalarValue(v1::Kind kind, uint64_t size, Term term,
                  v1::Display display = v1::DISPLAY_UNSPECIFIED);

// A string or bytes. Without a `capacity`, up to the default is captured.
Value BytesValue(Graph& graph, v1::Kind kind, const Location& location, std::optional<Term> length,
                 std::optional<uint32_t> capacity = std::nullopt);

// Every leaf of the type is missing.
Value MissingValue(Graph& graph, const v1::Type& type, v1::MissingReason reason);

// Makes `value` the next member of a struct or a list.
void AddMember(Value value, const std::string& name, Value& whole);

absl::Status TooManyLeaves();

}  // namespace tracerd::symbols::values

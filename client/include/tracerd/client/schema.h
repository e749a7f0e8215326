// The names and types of an event's fields.
//
// The enums of this library have the numbers of the gRPC API. A newer daemon may send a value that
// has no enumerator here; Name() calls it "unknown".

#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tracerd::client {

enum class Kind : uint8_t {
  kInt = 1,
  kUint,
  kBool,
  kFloat,
  kEnum,  // a signed integer that may match one of Type::names
  kPointer,
  kString,  // text, which need not be UTF-8
  kBytes,
  kArray,   // any number of scalars, present or missing as a whole
  kStruct,  // named members, each of which may be missing
  kList,    // unnamed members, each of which may be missing
};

// How to show an integer or a pointer to a person. It does not change the value.
enum class Display : uint8_t {
  kDefault,
  kHex,
  kSymbolic,      // the entry of Type::names that equals the value
  kFlags,         // the entries of Type::names whose bits are all set
  kKernelSymbol,  // Event::Symbol() of the value
  kDuration,      // nanoseconds
  kCharacter,
};

// Why a value could not be had.
enum class MissingReason : uint8_t {
  kNone,
  kOptimizedOut,
  kNullPointer,
  kUnreadable,
  kEmptyOrUnreadable,
  kVectorRegister,
  kIndexOutOfRange,
  kUnsupported,
  kNotInScope,
  kEntryNotSeen,
  kTailCall,
  kProcessUnknown,
  kThreadLocal,
  kEntryValue,
};

// An enumerator or a flag.
struct NamedValue {
  std::string name;
  int64_t value = 0;  // only the low Type::size bytes count
};

struct Field;

struct Type {
  Kind kind = Kind::kInt;
  uint32_t size = 0;        // of a scalar, in bytes
  std::string source_name;  // such as "const char *"; may be empty
  Display display = Display::kDefault;
  std::vector<NamedValue> names;
  std::shared_ptr<const Type> element;  // of an array
  std::vector<Field> members;           // of a struct or a list
};

struct Field {
  std::string name;
  Type type;
};

// What an event is to a call of its function.
enum class CallRole : uint8_t { kNone, kEntry, kReturn };

// Describes one kind of event. A probe gets a new schema when a rebuild changes a field's type.
struct Schema {
  uint32_t id = 0;       // unique within a stream
  std::string probe;     // a probe's name, or a tracepoint's as "system:name"
  std::string function;  // that holds the probe, where that is one function
  std::vector<Field> fields;
  CallRole call_role = CallRole::kNone;
};

// The stable lower-case words of tracectl's JSON, such as "pointer" and "null_pointer".
std::string_view Name(Kind kind);
std::string_view Name(MissingReason reason);

}  // namespace tracerd::client

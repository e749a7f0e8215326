// One model of source types, filled from DWARF or from BTF.

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/arch/calling_convention.h"

namespace tracerd::symbols::values {

// How deep types may nest by value. Damaged debug data can make a type hold itself.
inline constexpr int kMaxTypeDepth = 64;

struct Type;
using TypePtr = std::shared_ptr<const Type>;

struct Member {
  std::string name;  // empty for an anonymous struct or union
  TypePtr type;
  uint64_t bit_offset = 0;
  uint32_t bit_size = 0;  // of a bitfield
  bool base = false;
  bool artificial = false;  // a pointer to a virtual table
  // A virtual base: how far below the virtual table's address its offset is kept.
  std::optional<uint64_t> virtual_slot;
};

// How a string, slice or vector of a standard library holds its elements.
struct Sequence {
  enum class Layout {
    kPointerAndLength,
    kPointerAndEnd,
    kLengthBeforeText,  // libstdc++'s old std::string
    kShortOrLong,       // libc++'s std::string
  };

  Layout layout = Layout::kPointerAndLength;
  uint64_t pointer_offset = 0;
  uint64_t length_offset = 0;
  bool text = false;
};

// One alternative of a Rust enum, which is also a member of that name.
struct Variant {
  std::string name;
  std::optional<uint64_t> tag;  // none for the one that all other values mean
};

struct Type {
  enum class Kind {
    kVoid,
    kInteger,
    kBool,
    kFloat,
    kExtended,  // x87's long double
    kEnum,
    kPointer,
    kArray,
    kStruct,
    kOpaque,  // only its bytes can be shown
  };

  Kind kind = Kind::kVoid;
  std::string name;  // as the source spells it
  uint64_t size = 0;
  uint64_t alignment = 0;  // zero unless the source set it
  bool is_signed = false;
  bool character = false;
  bool raw = false;        // the type of a raw argument, which has none
  bool reference = false;  // a pointer that stands for what it points to
  bool complete = true;
  bool by_reference = false;  // a class that calls pass by its address
  bool in_vector_register = false;
  bool complex = false;
  uint64_t count = 0;  // of an array's elements, or zero if that is not known
  std::vector<Member> members;
  std::vector<std::pair<std::string, int64_t>> enumerators;
  std::optional<Sequence> sequence;
  std::optional<Member> tag;  // of a Rust enum
  std::vector<Variant> variants;
  // What a pointer points to, or an array or a sequence holds. Loaded when asked for, since
  // pointers lead on to most of a program's types.
  std::function<TypePtr()> target;

  bool IsInteger() const {
    return kind == Kind::kInteger || kind == Kind::kBool || kind == Kind::kEnum;
  }
};

TypePtr Share(Type type);
TypePtr IntegerType(uint64_t size, bool is_signed);
TypePtr RawType(uint64_t size = 8);
TypePtr PointerTo(const TypePtr& target);
TypePtr ArrayOf(const TypePtr& element, uint64_t count);

// C's own types, and the fixed-width names of the C library and the kernel; or null.
TypePtr BuiltInType(std::string_view name);

uint64_t AlignmentOf(const Type& type);
arch::ValueShape ShapeOf(const Type& type);

}  // namespace tracerd::symbols::values

#include "lib/symbols/values/type.h"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.h"

namespace tracerd::symbols::values {
namespace {

using Kind = Type::Kind;
using Class = arch::ValueShape::Class;

// No convention puts more than this in registers.
constexpr uint64_t kMaxRegisterBytes = 256;
// Unions can nest into any number of scalars within those bytes.
constexpr int kMaxShapeSteps = 4096;

struct ShapeWalk {
  arch::ValueShape shape;
  int steps = 0;

  void Add(const Type& type, uint64_t offset) {
    shape.known &= type.complete && ++steps < kMaxShapeSteps;
    if (!shape.known) return;
    if (type.kind == Kind::kStruct) {
      AddMembers(type, offset);
    } else if (type.kind == Kind::kArray && !type.in_vector_register) {
      const TypePtr element = type.target();
      shape.has_array |= type.count > 1;
      for (uint64_t i = 0; i < type.count && shape.known; ++i)
        Add(*element, offset + i * element->size);
    } else if (type.size != 0) {
      shape.unaligned |= offset % AlignmentOf(type) != 0;
      shape.scalars.push_back({offset, type.size, ClassOf(type)});
    }
  }

  void AddMembers(const Type& type, uint64_t offset) {
    for (const Member& member : type.members) {
      if (member.bit_size == 0) {
        Add(*member.type, offset + member.bit_offset / 8);
      } else {
        shape.scalars.push_back(
            {offset + member.bit_offset / 8, (member.bit_offset % 8 + member.bit_size + 7) / 8});
      }
    }
  }

  static Class ClassOf(const Type& type) {
    if (type.in_vector_register) return Class::kVector;
    if (type.kind == Kind::kExtended) return Class::kX87;
    return type.kind == Kind::kFloat ? Class::kFloat : Class::kInteger;
  }
};

uint64_t AlignmentWithin(const Type& type, int& steps) {
  if (type.alignment != 0) return type.alignment;
  if (type.kind == Kind::kArray && !type.in_vector_register)
    return AlignmentWithin(*type.target(), steps);
  if (type.kind != Kind::kStruct) return std::clamp<uint64_t>(type.size, 1, 64);
  uint64_t alignment = 1;
  for (const Member& member : type.members) {
    if (++steps > kMaxShapeSteps) break;
    alignment = std::max(alignment, AlignmentWithin(*member.type, steps));
  }
  // Debug data does not mark a packed struct, but its size may give it away.
  return type.size % alignment == 0 ? alignment : 1;
}

// "unsigned long int" and the like, with the words in any order.
TypePtr KeywordInteger(std::string_view name) {
  Type type{.kind = Kind::kInteger, .name = std::string(name), .size = 4, .is_signed = true};
  for (const std::string_view word : Split(name, ' ')) {
    if (word == "unsigned") {
      type.is_signed = false;
    } else if (word == "long" || word == "short" || word == "char") {
      type.size = word == "long" ? 8 : word == "short" ? 2 : 1;
      type.character = word == "char";
    } else if (word != "int" && word != "signed") {
      return nullptr;
    }
  }
  return Share(std::move(type));
}

}  // namespace

TypePtr Share(Type type) { return std::make_shared<const Type>(std::move(type)); }

TypePtr IntegerType(uint64_t size, bool is_signed) {
  return Share({.kind = Kind::kInteger,
                .name = fmt::format("{}{}", is_signed ? 's' : 'u', 8 * size),
                .size = size,
                .is_signed = is_signed});
}

TypePtr RawType(uint64_t size) {
  return Share({.kind = Kind::kInteger, .size = size, .raw = true});
}

TypePtr PointerTo(const TypePtr& target) {
  return Share({.kind = Kind::kPointer,
                .name = target->name + (target->name.ends_with('*') ? "*" : " *"),
                .size = 8,
                .target = [target] { return target; }});
}

TypePtr ArrayOf(const TypePtr& element, uint64_t count) {
  uint64_t size = 0;
  if (__builtin_mul_overflow(element->size, count, &size)) size = count = 0;
  std::string name = element->name;
  const size_t bounds = element->kind == Kind::kArray ? name.find('[') : std::string::npos;
  name.insert(std::min(bounds, name.size()), count == 0 ? "[]" : fmt::format("[{}]", count));
  return Share({.kind = Kind::kArray,
                .name = std::move(name),
                .size = size,
                .count = count,
                .target = [element] { return element; }});
}

TypePtr BuiltInType(std::string_view name) {
  const auto simple = [&](Kind kind, uint64_t size, bool is_signed = false) {
    return Share({.kind = kind, .name = std::string(name), .size = size, .is_signed = is_signed});
  };
  if (name == "void") return simple(Kind::kVoid, 0);
  if (name == "bool" || name == "_Bool") return simple(Kind::kBool, 1);
  if (name == "float" || name == "double") return simple(Kind::kFloat, name == "float" ? 4 : 8);
  if (name == "size_t" || name == "uintptr_t") return simple(Kind::kInteger, 8);
  if (name == "ssize_t" || name == "intptr_t") return simple(Kind::kInteger, 8, true);
  for (const uint64_t bits : {8, 16, 32, 64}) {
    if (name == fmt::format("u{}", bits) || name == fmt::format("uint{}_t", bits)) {
      return simple(Kind::kInteger, bits / 8);
    }
    if (name == fmt::format("s{}", bits) || name == fmt::format("int{}_t", bits)) {
      return simple(Kind::kInteger, bits / 8, true);
    }
  }
  return KeywordInteger(name);
}

uint64_t AlignmentOf(const Type& type) {
  int steps = 0;
  return AlignmentWithin(type, steps);
}

arch::ValueShape ShapeOf(const Type& type) {
  ShapeWalk walk{
      {.known = type.complete || type.by_reference,
       .size = type.size,
       .alignment = AlignmentOf(type),
       .aggregate = (type.kind == Kind::kStruct && !type.complex) || type.kind == Kind::kArray,
       .by_reference = type.by_reference,
       .wide_pointer = type.sequence && type.size == 16 && type.members.size() == 2}};
  if (type.size <= kMaxRegisterBytes && !type.by_reference) walk.Add(type, 0);
  return walk.shape;
}

}  // namespace tracerd::symbols::values

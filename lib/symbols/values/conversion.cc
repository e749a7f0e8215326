#include "lib/symbols/values/conversion.h"

#include <fmt/format.h>

#include <cstring>

#include "lib/base/bytes.h"
#include "lib/base/text.h"
#include "lib/plan/limits.h"
#include "lib/symbols/values/call.h"
#include "lib/symbols/values/expression.h"

namespace tracerd::symbols::values {
namespace {

using enum internal::Operation;
using spec::Conversion;
using Kind = Conversion::Kind;

constexpr int kMaxErrno = 4095;

// The kernel's own codes, which programs should never see but its functions return.
constexpr std::pair<int, const char*> kKernelErrors[] = {{512, "ERESTARTSYS"},
                                                         {513, "ERESTARTNOINTR"},
                                                         {514, "ERESTARTNOHAND"},
                                                         {515, "ENOIOCTLCMD"},
                                                         {516, "ERESTART_RESTARTBLOCK"},
                                                         {517, "EPROBE_DEFER"},
                                                         {524, "ENOTSUPP"},
                                                         {529, "EIOCBQUEUED"}};

bool IsText(Kind kind) { return kind == Kind::kString || kind == Kind::kUserString; }

class Converter {
 public:
  Converter(Scope& scope, const spec::Argument& argument)
      : scope_(scope),
        graph_(scope.graph()),
        argument_(argument),
        conversion_(argument.conversion) {}

  absl::StatusOr<Value> Convert(const Object& written) {
    if (conversion_.kind == Kind::kNone) {
      return argument_.value.kind == spec::Expression::Kind::kText ? Text(written)
                                                                   : Show(graph_, written);
    }
    const Object object = Referent(graph_, written);
    ASSIGN_OR_RETURN(Value value, ByKind(object));
    value.type.set_source_name(ToUtf8(written.type->name));
    return value;
  }

 private:
  absl::Status Refuse(const Object& object, std::string_view advice) const {
    return InvalidArgument(
        "WRONG_TYPE",
        fmt::format("cannot show {}{}\n  {}", Quoted(Spell(argument_)),
                    object.type->raw ? "" : ": the value has the type " + Quoted(object.type->name),
                    advice));
  }

  absl::StatusOr<Value> ByKind(const Object& object) {
    if (conversion_.length || conversion_.kind == Kind::kBytes) return Sized(object);
    if (IsText(conversion_.kind))
      return conversion_.count != 0 || HoldsStrings(object) ? Texts(object) : Text(object);
    const bool array = object.type->kind == Type::Kind::kArray;
    return conversion_.count != 0 || array ? Numbers(object) : Number(object);
  }

  static bool HoldsStrings(const Object& object) {
    return object.type->kind == Type::Kind::kArray && object.type->count != 0 &&
           object.type->target()->size > 1 && !object.type->target()->IsInteger();
  }

  // The memory that a string or an array is taken from. As in the kernel, a raw `+8(%di)` is that
  // memory itself. Anything else of a pointer's size leads to it.
  absl::StatusOr<Elements> Target(const Object& object) {
    const TypePtr byte = IntegerType(1, false);
    if (object.type->raw && AddressOf(object.location, 1)) return Elements{byte, object.location};
    if (object.type->kind == Type::Kind::kPointer && object.type->target()->sequence) {
      return *ElementsOf(graph_, Pointee(graph_, object));
    }
    if (std::optional<Elements> elements = ElementsOf(graph_, object)) return *std::move(elements);
    if (object.type->kind == Type::Kind::kInteger && object.type->size == sizeof(uint64_t)) {
      return Elements{byte, InMemory(ValueOf(graph_, object))};
    }
    return Refuse(object,
                  "that takes a pointer or an array; for the value's own bytes, put & before it");
  }

  std::optional<Term> BytesIn(const Elements& elements) {
    if (!elements.count) return std::nullopt;
    return graph_.Binary(OPERATION_MULTIPLY, *elements.count, elements.type->size);
  }

  absl::StatusOr<Value> Text(const Object& object) {
    ASSIGN_OR_RETURN(const Elements elements, Target(object));
    if (elements.type->size > 1 && !elements.type->raw) {
      return Refuse(object,
                    "a string is made of single bytes; cast it with (char*), or use :bytes(N)");
    }
    const std::optional<Term> length = BytesIn(elements);
    const std::optional<uint64_t> room = length ? graph_.ConstantOf(*length) : std::nullopt;
    Value value = BytesValue(graph_, v1::KIND_STRING, elements.location, length,
                             object.exact ? std::optional<uint32_t>(room) : std::nullopt);
    Leaf& leaf = value.leaves[0];
    leaf.terminated = !length || object.type->kind == Type::Kind::kArray;
    if (leaf.run) leaf.run->open_ended = leaf.terminated;
    return value;
  }

  absl::StatusOr<Value> Texts(const Object& object) {
    ASSIGN_OR_RETURN(Elements elements, Target(object));
    if (object.type->raw) elements.type = PointerTo(BuiltInType("char"));
    if (elements.type->size <= 1) {
      return Refuse(
          object, ":string[N] means N strings; for a string of at most N bytes, write :string(N)");
    }
    const uint64_t count = conversion_.count != 0 ? conversion_.count : object.type->count;
    if (count > plan::kMaxLeaves) return TooManyLeaves();
    Value list;
    list.type.set_kind(v1::KIND_LIST);
    for (uint64_t i = 0; i < count; ++i) {
      ASSIGN_OR_RETURN(Value text, Text(ElementAt(graph_, elements, graph_.Constant(i))));
      AddMember(std::move(text), "", list);
    }
    return list;
  }

  absl::StatusOr<Value> Sized(const Object& object) {
    const bool whole = !conversion_.length && !object.type->raw && !object.type->sequence &&
                       object.type->kind != Type::Kind::kPointer && object.type->size != 0 &&
                       object.bit_size == 0;
    Elements elements{object.type, object.location, graph_.Constant(1)};
    if (!whole) {
      ASSIGN_OR_RETURN(elements, Target(object));
    }
    std::optional<Term> length = BytesIn(elements);
    std::optional<uint32_t> capacity;
    if (conversion_.length) {
      ASSIGN_OR_RETURN(length, EvaluateInteger(scope_, *conversion_.length));
      if (conversion_.length->kind == spec::Expression::Kind::kNumber) {
        if (conversion_.length->number < 0) return Refuse(object, "a length cannot be negative");
        capacity = std::clamp<int64_t>(conversion_.length->number, 1, INT32_MAX);
      }
    }
    if (conversion_.count != 0) capacity = conversion_.count;
    if (!length && capacity) length = graph_.Constant(*capacity);
    if (!length) return Refuse(object, "say how many bytes, as in :bytes(16) or :bytes(len)");
    const bool text = IsText(conversion_.kind);
    Value value = BytesValue(graph_, text ? v1::KIND_STRING : v1::KIND_BYTES, elements.location,
                             length, capacity);
    value.leaves[0].terminated = text;
    return value;
  }

  absl::StatusOr<Value> Numbers(const Object& object) {
    ASSIGN_OR_RETURN(const Elements elements, Target(object));
    const uint64_t own = object.type->raw ? sizeof(uint64_t) : elements.type->size;
    const uint64_t size = conversion_.bits != 0 ? conversion_.bits / 8 : own;
    const bool plain = conversion_.kind != Kind::kErrno && conversion_.kind != Kind::kBitfield;
    const uint64_t count =
        conversion_.count != 0 || size == 0 ? conversion_.count : object.type->size / size;
    if (!plain || !IsScalarSize(size) || count == 0) {
      return Refuse(object, "give an integer type and a count, as in :u32[4]");
    }
    ASSIGN_OR_RETURN(Value value, Show(graph_, {.type = ArrayOf(IntegerType(size, false), count),
                                                .location = elements.location,
                                                .exact = object.exact || conversion_.count != 0}));
    *value.type.mutable_element() = Integer(size, graph_.Constant(0)).type;
    return value;
  }

  Value Integer(uint64_t size, Term word) {
    const bool is_signed =
        conversion_.kind == Kind::kSigned || conversion_.kind == Kind::kCharacter;
    word = graph_.Extend(word, 8 * size, is_signed);
    if (conversion_.kind == Kind::kSymbol) {
      return ScalarValue(v1::KIND_POINTER, size, word,
                         graph_.kernel() ? v1::DISPLAY_KERNEL_SYMBOL : v1::DISPLAY_UNSPECIFIED);
    }
    return ScalarValue(is_signed ? v1::KIND_INT : v1::KIND_UINT, size, word,
                       conversion_.kind == Kind::kHex         ? v1::DISPLAY_HEX
                       : conversion_.kind == Kind::kCharacter ? v1::DISPLAY_CHARACTER
                                                              : v1::DISPLAY_UNSPECIFIED);
  }

  absl::StatusOr<Value> Number(const Object& object) {
    const Type& type = *object.type;
    const uint64_t size = conversion_.bits != 0 ? conversion_.bits / 8 : type.size;
    const bool integer = !type.raw && (type.IsInteger() || type.kind == Type::Kind::kPointer);
    if (!IsScalarSize(size) || (!integer && !type.raw && size > type.size)) {
      return Refuse(object, "name one of its members, or a width that it has, as in :x32");
    }
    // Raw memory is as wide as the type says, but a part of a register has no more bits.
    const uint64_t bits =
        8 * (type.raw && type.size < sizeof(uint64_t) ? std::min(size, type.size) : size);
    const Term word = integer ? ValueOf(graph_, object)
                              : graph_.Extend(ReadBits(graph_, object.location, bits), bits,
                                              conversion_.kind == Kind::kSigned);
    if (conversion_.kind == Kind::kErrno) return Errno(word, size, type.raw);
    if (conversion_.kind != Kind::kBitfield) return Integer(size, word);
    const Term shifted = graph_.Binary(OPERATION_SHIFT_RIGHT, word, conversion_.bit_offset);
    return Integer(size, graph_.Extend(shifted, conversion_.bit_width, false));
  }

  Value Errno(Term word, uint64_t size, bool raw) {
    word = graph_.Extend(word, 8 * size, true);
    if (raw && size == sizeof(uint64_t)) {
      // With no type to go by, an error may be an `int` in the low half of the register.
      const Term above = graph_.Offset(word, -(uint64_t{UINT32_MAX} + 1 - kMaxErrno));
      word = graph_.Choose(graph_.Binary(OPERATION_LESS_UNSIGNED, above, kMaxErrno),
                           {word, graph_.Extend(word, 32, true)});
    }
    Value value = ScalarValue(v1::KIND_ENUM, std::max<uint64_t>(size, 4), word);
    const auto add = [&](int number, const char* name) {
      v1::NamedValue* named = value.type.add_names();
      named->set_name(name);
      named->set_value(-number);
    };
    for (int number = 1; number < kKernelErrors[0].first; ++number) {
      if (const char* name = strerrorname_np(number)) add(number, name);
    }
    for (const auto& [number, name] : kKernelErrors) add(number, name);
    return value;
  }

  Scope& scope_;
  Graph& graph_;
  const spec::Argument& argument_;
  const Conversion& conversion_;
};

}  // namespace

absl::StatusOr<Value> ValueOfArgument(Scope& scope, const spec::Argument& argument) {
  using Special = spec::Expression::Kind;
  Graph& graph = scope.graph();
  const Special kind = argument.value.kind;
  if (kind == Special::kCall && argument.conversion == Conversion{}) return CallValue(scope);
  if (kind != Special::kComm && kind != Special::kDuration && kind != Special::kCall) {
    ASSIGN_OR_RETURN(const Object object, Evaluate(scope, argument.value));
    return Converter(scope, argument).Convert(object);
  }
  const Conversion own =
      kind == Special::kComm ? Conversion{Kind::kString} : Conversion{Kind::kUnsigned, 64};
  if (kind == Special::kCall ||
      (argument.conversion != Conversion{} && argument.conversion != own)) {
    return InvalidArgument("WRONG_TYPE",
                           Spell(argument.value) + " has a type of its own; leave out the :TYPE");
  }
  if (kind == Special::kDuration) {
    return ScalarValue(v1::KIND_UINT, 8, graph.Missing(v1::MISSING_REASON_ENTRY_NOT_SEEN),
                       v1::DISPLAY_DURATION);
  }
  Value name{.leaves = {{.term = graph.Constant(0), .terminated = true, .thread_name = true}}};
  name.type.set_kind(v1::KIND_STRING);
  return name;
}

}  // namespace tracerd::symbols::values

#include "lib/symbols/values/access.h"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/spec/argument_scanner.h"

namespace tracerd::symbols::values {
namespace {

using enum internal::Operation;
using Kind = Type::Kind;

constexpr int kMaxReferences = 8;
// Bases and anonymous members can be shared, so that damaged data has any number of ways down.
constexpr int kMaxMemberSteps = 100000;

Location Provided(Graph& graph, Term condition, Location location, v1::MissingReason otherwise) {
  for (Piece& piece : location.pieces) {
    piece.term = graph.Provided(condition, piece.term, otherwise);
    if (graph.ConstantOf(condition) != 1) piece.implicit_target = nullptr;
  }
  return location;
}

Location Unaddressable(Graph& graph, const Location& location) {
  return Nowhere(graph, WhyNowhere(graph, location).value_or(v1::MISSING_REASON_UNSUPPORTED));
}

// One of `count` addresses, `stride` bytes apart.
Term Stepped(Graph& graph, Term address, Term index, uint64_t stride, uint64_t count) {
  std::vector<Term> addresses;
  for (uint64_t i = 0; i < count; ++i) addresses.push_back(graph.Offset(address, i * stride));
  return graph.Choose(index, addresses);
}

Location VirtualBase(Graph& graph, const Object& object, const Member& base) {
  const std::optional<Term> address = AddressOf(object.location, sizeof(uint64_t));
  if (!address) return Unaddressable(graph, object.location);
  const Term offset = graph.Load(graph.Offset(graph.Load(*address, 8), -*base.virtual_slot), 8);
  // A base after a table pointer and small members is aligned to less than a word.
  const uint64_t stride = std::clamp<uint64_t>(AlignmentOf(*base.type), 1, 8);
  const Term aligned =
      graph.Binary(OPERATION_EQUAL, graph.Binary(OPERATION_MODULO_UNSIGNED, offset, stride), 0);
  const Term index =
      graph.Provided(aligned, graph.Binary(OPERATION_DIVIDE_UNSIGNED, offset, stride),
                     v1::MISSING_REASON_UNSUPPORTED);
  return InMemory(Stepped(graph, *address, index, stride, graph.reach()));
}

Object Unchecked(Graph& graph, const Object& object, const Member& member) {
  return {member.type,
          member.virtual_slot ? VirtualBase(graph, object, member)
                              : Skip(graph, object.location, member.bit_offset),
          member.bit_size};
}

bool IsTransparent(const Member& member) { return member.base || member.name.empty(); }

struct MemberSearch {
  // Leaves the way to the member in `path`. A class's own members hide those of its bases.
  bool Find(const Type& type, std::string_view name) {
    for (const Member& member : type.members) {
      // Rust calls the members of a tuple "__0" and so on.
      if (member.name == name || (member.name.starts_with("__") && spec::IsDigit(name[0]) &&
                                  member.name.substr(2) == name)) {
        path.push_back(&member);
        return true;
      }
      if (!member.name.empty() && !member.artificial) names.push_back(member.name);
    }
    for (const Member& member : type.members) {
      if (!IsTransparent(member) || ++steps > kMaxMemberSteps) continue;
      const bool qualified = member.base && name.starts_with(member.name + "::");
      path.push_back(&member);
      if (Find(*member.type, name.substr(qualified ? member.name.size() + 2 : 0))) return true;
      path.pop_back();
    }
    return false;
  }

  std::vector<const Member*> path;
  std::vector<std::string> names;
  int steps = 0;
};

absl::Status NoMember(const Type& type, const std::string& name, std::vector<std::string> names) {
  constexpr size_t kMaxListed = 24;
  const std::string near = DidYouMean(name, names);
  if (names.size() > kMaxListed) {
    names.resize(kMaxListed);
    names.emplace_back("...");
  }
  return NotFound("NO_SUCH_MEMBER",
                  fmt::format("no member {} in {}{} It has: {}", Quoted(name), Quoted(type.name),
                              near.empty() ? "\n " : near,
                              names.empty() ? "none" : Printable(Join(names, ", "))));
}

Term WordAt(Graph& graph, const Object& object, uint64_t offset) {
  return ReadBits(graph, Skip(graph, object.location, 8 * offset), 64);
}

// libc++ keeps a short string in the object itself, and says so in the lowest bit.
Elements ShortOrLongString(Graph& graph, const Object& object) {
  const std::optional<Term> address = AddressOf(object.location, object.type->size);
  if (!address) return {object.type->target(), Unaddressable(graph, object.location)};
  const Term first = graph.Load(*address, 1);
  const Term is_long = graph.Binary(OPERATION_AND, first, 1);
  return {object.type->target(),
          InMemory(graph.Choose(is_long, {graph.Offset(*address, 1), WordAt(graph, object, 16)})),
          graph.Choose(is_long,
                       {graph.Binary(OPERATION_SHIFT_RIGHT, first, 1), WordAt(graph, object, 8)})};
}

Elements SequenceElements(Graph& graph, const Object& object) {
  using Layout = Sequence::Layout;
  constexpr uint64_t kOldStringHeaderBytes = 24;
  const Sequence& sequence = *object.type->sequence;
  if (sequence.layout == Layout::kShortOrLong) return ShortOrLongString(graph, object);
  const TypePtr element = object.type->target();
  const Term start = WordAt(graph, object, sequence.pointer_offset);
  Term count = sequence.layout == Layout::kLengthBeforeText
                   ? graph.Load(graph.Offset(start, -kOldStringHeaderBytes), 8)
                   : WordAt(graph, object, sequence.length_offset);
  if (sequence.layout == Layout::kPointerAndEnd) {
    count = graph.Binary(OPERATION_DIVIDE, graph.Binary(OPERATION_SUBTRACT, count, start),
                         element->size);
  }
  return {element, InMemory(start), count};
}

}  // namespace

Object Pointee(Graph& graph, const Object& pointer) {
  const std::vector<Piece>& pieces = pointer.location.pieces;
  if (!pieces.empty() && pieces[0].implicit_target)
    return {pointer.type->target(), *pieces[0].implicit_target};
  return {pointer.type->target(), InMemory(ValueOf(graph, pointer))};
}

Object Referent(Graph& graph, Object object) {
  for (int i = 0; i < kMaxReferences && object.type->reference; ++i) {
    const TypePtr target = object.type->target();
    if (target->kind == Kind::kVoid || (!target->complete && !target->sequence)) break;
    object = Pointee(graph, object);
  }
  return object;
}

Term ActiveVariant(Graph& graph, const Object& object) {
  const Type& type = *object.type;
  const auto other = std::ranges::find(type.variants, std::optional<uint64_t>(), &Variant::tag);
  Term index = other == type.variants.end() ? graph.Missing(v1::MISSING_REASON_UNSUPPORTED)
                                            : graph.Constant(other - type.variants.begin());
  if (!type.tag) return type.variants.size() == 1 ? graph.Constant(0) : index;
  const uint64_t bits = 8 * type.tag->type->size;
  const Term tag = ReadBits(graph, Unchecked(graph, object, *type.tag).location, bits);
  for (size_t i = 0; i < type.variants.size(); ++i) {
    if (!type.variants[i].tag) continue;
    const Term wanted = graph.Extend(graph.Constant(*type.variants[i].tag), bits, false);
    index = graph.Choose(graph.Binary(OPERATION_EQUAL, tag, wanted), {index, graph.Constant(i)});
  }
  return index;
}

Object Select(Graph& graph, const Object& object, const Member& member) {
  Object selected = Unchecked(graph, object, member);
  const std::vector<Variant>& variants = object.type->variants;
  const auto variant = std::ranges::find(variants, member.name, &Variant::name);
  if (variant == variants.end()) return selected;
  const Term active =
      graph.Binary(OPERATION_EQUAL, ActiveVariant(graph, object), variant - variants.begin());
  selected.location = Provided(graph, active, selected.location, v1::MISSING_REASON_NOT_IN_SCOPE);
  return selected;
}

absl::StatusOr<Object> MemberOf(Graph& graph, Object object, const std::string& name) {
  object = Referent(graph, std::move(object));
  const std::string spelled = object.type->name;
  if (object.type->kind == Kind::kPointer) object = Pointee(graph, object);
  if (object.type->kind == Kind::kArray)
    object = ElementAt(graph, *ElementsOf(graph, object), graph.Constant(0));
  const TypePtr type = object.type;
  if (type->kind != Kind::kStruct) {
    return InvalidArgument(
        "NOT_A_STRUCT",
        fmt::format("no member {} in {}\n  cast it first, as in ((struct name*)p)->{}",
                    Quoted(name), type->raw ? "a raw value" : Quoted(spelled), name));
  }
  if (!type->complete) {
    return FailedPrecondition(
        "INCOMPLETE_TYPE",
        fmt::format("no member {} in {}, which the debug data declares but does not define\n"
                    "  build with -fstandalone-debug, or read by offset, as in +8(p):u32",
                    Quoted(name), Quoted(type->name)));
  }
  MemberSearch search;
  if (!search.Find(*type, name)) return NoMember(*type, name, std::move(search.names));
  for (const Member* member : search.path) object = Select(graph, object, *member);
  return object;
}

std::optional<Elements> ElementsOf(Graph& graph, const Object& object) {
  const Type& type = *object.type;
  if (type.sequence) return SequenceElements(graph, object);
  if (type.kind == Kind::kPointer) return Elements{type.target(), Pointee(graph, object).location};
  if (type.kind != Kind::kArray) return std::nullopt;
  // Old code ends a struct with an array of one element that is really longer.
  const bool open = type.count == 0 ||
                    (type.count == 1 && !object.exact && AddressOf(object.location, type.size));
  return Elements{type.target(), object.location,
                  open ? std::nullopt : std::optional(graph.Constant(type.count))};
}

Object ElementAt(Graph& graph, const Elements& elements, Term index, bool for_address) {
  const uint64_t stride = elements.type->size;
  const std::optional<uint64_t> count =
      elements.count ? graph.ConstantOf(*elements.count) : std::nullopt;
  const std::optional<uint64_t> known = graph.ConstantOf(index);
  const uint64_t reach = std::min<uint64_t>(count.value_or(graph.reach()), graph.reach());
  Location location;
  if (const std::optional<Term> address =
          AddressOf(elements.location, count.value_or(1) * stride)) {
    const Term exact =
        graph.Binary(OPERATION_ADD, *address, graph.Binary(OPERATION_MULTIPLY, index, stride));
    if (for_address) return {elements.type, InMemory(exact)};
    location = InMemory(known ? exact : Stepped(graph, *address, index, stride, reach));
  } else if (known) {
    if (*known <= UINT32_MAX) location = Skip(graph, elements.location, 8 * stride * *known);
  } else {
    std::vector<Term> words;
    for (uint64_t i = 0; i < reach; ++i) {
      words.push_back(ReadBits(graph, Skip(graph, elements.location, 8 * stride * i), 8 * stride));
    }
    location = InWord(graph.Choose(index, words));
  }
  if (!elements.count) return {elements.type, location};
  const Term inside = graph.Binary(OPERATION_LESS_UNSIGNED, index, *elements.count);
  return {elements.type, Provided(graph, inside, location, v1::MISSING_REASON_INDEX_OUT_OF_RANGE)};
}

Object Slice(Graph& graph, const Elements& elements, int64_t first, uint64_t count) {
  Location location = ElementAt(graph, elements, graph.Constant(first)).location;
  if (elements.count) {
    const Term inside =
        graph.Binary(OPERATION_LESS_UNSIGNED, graph.Constant(first + count - 1), *elements.count);
    location = Provided(graph, inside, location, v1::MISSING_REASON_INDEX_OUT_OF_RANGE);
  }
  return {.type = ArrayOf(elements.type, count), .location = location, .exact = true};
}

Location Repadded(Graph& graph, const Object& object) {
  const std::vector<Piece>& pieces = object.location.pieces;
  uint64_t bits = 0;
  for (const Piece& piece : pieces) bits += std::min(piece.bits, 8 * object.type->size);
  if (pieces.size() < 2 || bits == 8 * object.type->size) return object.location;
  const std::vector<arch::ValueShape::Scalar> scalars = ShapeOf(*object.type).scalars;
  const auto same_size = [](const Piece& piece, const auto& scalar) {
    return piece.bits == 8 * scalar.size;
  };
  if (!std::ranges::equal(pieces, scalars, same_size)) return Unaddressable(graph, object.location);
  Location location;
  uint64_t done = 0;
  for (size_t i = 0; i < pieces.size(); ++i) {
    Append(graph, {}, 8 * (scalars[i].offset - std::min(done, scalars[i].offset)), location);
    location.pieces.push_back(pieces[i]);
    done = scalars[i].offset + scalars[i].size;
  }
  return location;
}

}  // namespace tracerd::symbols::values

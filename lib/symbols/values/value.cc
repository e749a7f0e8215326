#include "lib/symbols/values/value.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "lib/base/text.h"
#include "lib/event/schema.h"
#include "lib/plan/limits.h"

namespace tracerd::symbols::values {
namespace {

using Kind = Type::Kind;

// Protocol buffers nest 100 levels at most, and a member takes two.
constexpr int kMaxNesting = 24;
// References can lead round in a circle, so deeper ones are shown as addresses.
constexpr int kMaxReferenceDepth = 2;
// Up to this size, bytes that are not in one run of memory are put together from words.
constexpr uint64_t kMaxAssembledBytes = 512;

Leaf RunOrWords(Graph& graph, const Location& location, Run run) {
  const std::optional<uint64_t> length = run.length ? graph.ConstantOf(*run.length) : std::nullopt;
  if (length) run.capacity = std::clamp<uint64_t>(*length, 1, run.capacity);
  if (const std::optional<Term> address = AddressOf(location, length.value_or(1))) {
    run.address = *address;
    const bool unknown_length = run.length && graph.ReasonOf(*run.length);
    return {.term = unknown_length ? *run.length : graph.Constant(0), .run = run};
  }
  if (WhyNowhere(graph, location) || !length || *length > kMaxAssembledBytes) {
    return {graph.Missing(WhyNowhere(graph, location).value_or(v1::MISSING_REASON_UNSUPPORTED))};
  }
  Leaf leaf{.term = graph.Constant(0), .size = static_cast<uint32_t>(*length)};
  for (uint64_t done = 0; done < *length; done += 8) {
    const Term word =
        ReadBits(graph, Skip(graph, location, 8 * done), 8 * std::min<uint64_t>(*length - done, 8));
    if (graph.ReasonOf(word)) return {word};
    leaf.words.push_back(word);
  }
  return leaf;
}

// Whether an array can hold the type's values as they are in memory.
bool IsPackable(const Type& type) {
  return type.IsInteger() || type.kind == Kind::kFloat ||
         (type.kind == Kind::kPointer && !type.reference);
}

v1::Type ScalarType(const Type& type) {
  v1::Type shown;
  shown.set_size(type.size);
  shown.set_kind(type.kind == Kind::kBool      ? v1::KIND_BOOL
                 : type.kind == Kind::kFloat   ? v1::KIND_FLOAT
                 : type.kind == Kind::kEnum    ? v1::KIND_ENUM
                 : type.kind == Kind::kPointer ? v1::KIND_POINTER
                 : type.is_signed              ? v1::KIND_INT
                                               : v1::KIND_UINT);
  if (type.raw) shown.set_display(v1::DISPLAY_HEX);
  if (type.character) shown.set_display(v1::DISPLAY_CHARACTER);
  for (const auto& [name, number] : type.enumerators) {
    v1::NamedValue* named = shown.add_names();
    named->set_name(name);
    named->set_value(
        type.is_signed || type.size == 8 ? number : number & ((int64_t{1} << 8 * type.size) - 1));
  }
  return shown;
}

class Showing {
 public:
  explicit Showing(Graph& graph) : graph_(graph) {}

  absl::StatusOr<Value> Show(const Object& written, int nesting, int references) {
    if (++visited_ > 2 * plan::kMaxLeaves) return TooManyLeaves();
    if (nesting > kMaxNesting) {
      return LimitExceeded(fmt::format(
          "a struct passes the limit of {} levels of depth; ask for its members", kMaxNesting));
    }
    references += written.type->reference;
    const Object object = references > kMaxReferenceDepth ? written : Referent(graph_, written);
    ASSIGN_OR_RETURN(Value value, ByKind(object, nesting + 1, references));
    value.type.set_source_name(ToUtf8(written.type->name));
    return value;
  }

 private:
  absl::StatusOr<Value> ByKind(const Object& object, int nesting, int references) {
    const Type& type = *object.type;
    if (type.sequence && (type.sequence->text || IsPackable(*type.target()))) {
      const Elements elements = *ElementsOf(graph_, object);
      if (type.sequence->text)
        return BytesValue(graph_, v1::KIND_STRING, elements.location, elements.count);
      return Array(elements, false);
    }
    switch (type.kind) {
      case Kind::kStruct:
        return type.complete ? Struct(object, nesting, references) : Unsupported();
      case Kind::kArray:
        return ArrayOrList(object, nesting, references);
      case Kind::kExtended: {
        const Term top = ReadBits(graph_, Skip(graph_, object.location, 64), 16);
        return ScalarValue(v1::KIND_FLOAT, 8,
                           graph_.Binary(internal::OPERATION_EXTENDED_TO_DOUBLE,
                                         ReadBits(graph_, object.location, 64), top));
      }
      case Kind::kVoid:
      case Kind::kOpaque: {
        if (type.size == 0) return Unsupported();
        Value value =
            BytesValue(graph_, v1::KIND_BYTES, object.location, graph_.Constant(type.size));
        if (value.leaves[0].run) value.leaves[0].run->numbers = true;
        return value;
      }
      default:
        return Scalar(object);
    }
  }

  Value Unsupported() {
    v1::Type type;
    type.set_kind(v1::KIND_BYTES);
    return MissingValue(graph_, type, v1::MISSING_REASON_UNSUPPORTED);
  }

  Value Scalar(const Object& object) {
    Value value{ScalarType(*object.type), {{ValueOf(graph_, object)}}};
    // A field's enum is signed, so an unsigned one needs more room for values that have no name.
    if (object.type->kind == Kind::kEnum && !object.type->is_signed) value.type.set_size(8);
    return value;
  }

  Value Array(const Elements& elements, bool exact) {
    const uint64_t size = elements.type->size;
    const Term length = graph_.Binary(internal::OPERATION_MULTIPLY, *elements.count, size);
    const std::optional<uint64_t> known = graph_.ConstantOf(length);
    const uint64_t capacity =
        exact && known ? *known : std::max<uint64_t>(kDefaultBytes, kDefaultElements * size);
    Value value;
    value.type.set_kind(v1::KIND_ARRAY);
    *value.type.mutable_element() = ScalarType(*elements.type);
    value.leaves = {
        RunOrWords(graph_, elements.location,
                   {.length = length,
                    .capacity = static_cast<uint32_t>(std::min<uint64_t>(capacity, INT32_MAX)),
                    .unit = static_cast<uint32_t>(known ? 8 : size),
                    .numbers = true})};
    return value;
  }

  absl::StatusOr<Value> ArrayOrList(const Object& object, int nesting, int references) {
    const Type& type = *object.type;
    // Nothing says where it ends.
    if (type.count == 0) return Unsupported();
    const Elements elements{type.target(), object.location, graph_.Constant(type.count)};
    if (IsPackable(*elements.type)) return Array(elements, object.exact);
    Value list;
    list.type.set_kind(v1::KIND_LIST);
    for (uint64_t i = 0; i < type.count; ++i) {
      ASSIGN_OR_RETURN(Value element,
                       Show(ElementAt(graph_, elements, graph_.Constant(i)), nesting, references));
      AddMember(std::move(element), "", list);
    }
    return list;
  }

  absl::StatusOr<Value> Struct(const Object& object, int nesting, int references) {
    Value whole;
    whole.type.set_kind(v1::KIND_STRUCT);
    std::set<std::string> taken;
    if (const std::vector<Variant>& variants = object.type->variants; !variants.empty()) {
      Value active = ScalarValue(v1::KIND_ENUM, 4, ActiveVariant(graph_, object));
      for (const Variant& variant : variants) {
        v1::NamedValue* named = active.type.add_names();
        named->set_name(variant.name);
        named->set_value(&variant - variants.data());
      }
      AddMember(std::move(active), *taken.insert("variant").first, whole);
    }
    RETURN_IF_ERROR(AddMembers(object, "", nesting, references, taken, whole));
    return whole;
  }

  // The members of bases and of anonymous structs stand among the object's own, as in the source.
  absl::Status AddMembers(const Object& object, const std::string& base, int nesting,
                          int references, std::set<std::string>& taken, Value& whole) {
    if (++visited_ > 2 * plan::kMaxLeaves) return TooManyLeaves();
    const std::vector<Member>& members = object.type->members;
    std::vector<std::string> names;
    for (const Member& member : members) {
      std::string name = member.name;
      if (!member.base && !name.empty()) {
        if (taken.contains(name) && !base.empty()) name = base + "::" + name;
        while (!taken.insert(name).second) name += '_';
      }
      names.push_back(std::move(name));
    }
    for (size_t i = 0; i < members.size(); ++i) {
      const Member& member = members[i];
      const bool empty_variant = !object.type->variants.empty() && member.type->members.empty();
      if (member.artificial || empty_variant) continue;
      const Object part = Select(graph_, object, member);
      if (member.name.empty() || (member.base && member.type->complete && !member.type->sequence)) {
        RETURN_IF_ERROR(
            AddMembers(part, member.base ? member.name : base, nesting, references, taken, whole));
      } else {
        ASSIGN_OR_RETURN(Value value, Show(part, nesting, references));
        AddMember(std::move(value), ToUtf8(names[i]), whole);
      }
    }
    return absl::OkStatus();
  }

  Graph& graph_;
  size_t visited_ = 0;
};

size_t CountLeaves(const v1::Type& type) {
  size_t count = event::HasMembers(type.kind()) ? 0 : 1;
  for (const v1::Field& member : type.members()) count += CountLeaves(member.type());
  return count;
}

}  // namespace

absl::StatusOr<Value> Show(Graph& graph, const Object& object) {
  return Showing(graph).Show(object, 0, 0);
}

Value ScalarValue(v1::Kind kind, uint64_t size, Term term, v1::Display display) {
  Value value{.leaves = {{term}}};
  value.type.set_kind(kind);
  value.type.set_size(size);
  value.type.set_display(display);
  return value;
}

Value BytesValue(Graph& graph, v1::Kind kind, const Location& location, std::optional<Term> length,
                 std::optional<uint32_t> capacity) {
  Value value{
      .leaves = {RunOrWords(graph, location,
                            {.length = length, .capacity = capacity.value_or(kDefaultBytes)})}};
  value.type.set_kind(kind);
  return value;
}

Value MissingValue(Graph& graph, const v1::Type& type, v1::MissingReason reason) {
  return {type, std::vector<Leaf>(CountLeaves(type), {graph.Missing(reason)})};
}

void AddMember(Value value, const std::string& name, Value& whole) {
  v1::Field* member = whole.type.add_members();
  member->set_name(name);
  *member->mutable_type() = std::move(value.type);
  whole.leaves.insert(whole.leaves.end(), value.leaves.begin(), value.leaves.end());
}

absl::Status TooManyLeaves() {
  return LimitExceeded(fmt::format(
      "a value passes the limit of {} fields and members; ask for a part of it", plan::kMaxLeaves));
}

}  // namespace tracerd::symbols::values

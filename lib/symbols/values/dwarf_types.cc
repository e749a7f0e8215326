#include "lib/symbols/values/dwarf_types.h"

#include <algorithm>
#include <ranges>
#include <span>

#include "lib/base/bytes.h"
#include "lib/base/text.h"
#include "lib/symbols/values/dwarf_type_names.h"
#include "lib/symbols/values/library_types.h"

namespace tracerd::symbols::values {
namespace {

using Kind = Type::Kind;

Type Opaque(uint64_t size) { return {.kind = Kind::kOpaque, .size = size, .complete = size != 0}; }

Type BuildFloat(uint64_t size, std::string_view name) {
  if (size == 4 || size == 8) return {.kind = Kind::kFloat, .size = size};
  if (size == 16 &&
      (name.ends_with("long double") || name.ends_with("_Float64x") || name == "__float80")) {
    return {.kind = Kind::kExtended, .size = size};
  }
  Type type = Opaque(size);
  type.in_vector_register = true;
  return type;
}

Type BuildBase(Dwarf_Die entry) {
  const uint64_t size = die::Number(entry, DW_AT_byte_size).value_or(0);
  const uint64_t encoding = die::Number(entry, DW_AT_encoding).value_or(0);
  if (encoding == DW_ATE_float) return BuildFloat(size, die::Name(entry));
  if (encoding == DW_ATE_complex_float) {
    // clang calls all of them "complex".
    const TypePtr part = Share(
        BuildFloat(size / 2, die::Name(entry) == "complex" ? "long double" : die::Name(entry)));
    return {.kind = Kind::kStruct,
            .size = size,
            .complex = true,
            .members = {{"real", part}, {"imag", part, 4 * size}}};
  }
  // Rust's unit type.
  if (size == 0) return {.kind = Kind::kStruct};
  const bool character = encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char;
  const bool integer = character || encoding == DW_ATE_signed || encoding == DW_ATE_unsigned ||
                       encoding == DW_ATE_UTF || encoding == DW_ATE_boolean;
  if (!integer || !IsScalarSize(size)) return Opaque(size);
  return {.kind = encoding == DW_ATE_boolean ? Kind::kBool : Kind::kInteger,
          .size = size,
          .is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char,
          .character = die::Name(entry) == "char" && size == 1};
}

// Compilers find a virtual base as `this + *(*this - SLOT)`.
std::optional<uint64_t> VirtualSlot(std::span<const Dwarf_Op> ops) {
  if (ops.size() != 6 || ops[0].atom != DW_OP_dup || ops[1].atom != DW_OP_deref ||
      ops[3].atom != DW_OP_minus || ops[4].atom != DW_OP_deref || ops[5].atom != DW_OP_plus) {
    return std::nullopt;
  }
  return ops[2].atom >= DW_OP_lit0 && ops[2].atom <= DW_OP_lit31 ? ops[2].atom - DW_OP_lit0
                                                                 : ops[2].number;
}

// Whether a constructor takes just a reference to its own class.
bool CopiesOrMoves(Dwarf_Die constructor, Dwarf_Die record) {
  std::vector<Dwarf_Die> parameters = die::Children(constructor);
  std::erase_if(parameters, [](Dwarf_Die parameter) {
    return die::Tag(parameter) != DW_TAG_formal_parameter || die::Flag(parameter, DW_AT_artificial);
  });
  if (parameters.size() != 1) return false;
  std::optional<Dwarf_Die> type = die::Reference(parameters[0], DW_AT_type);
  if (!type ||
      (die::Tag(*type) != DW_TAG_reference_type && die::Tag(*type) != DW_TAG_rvalue_reference_type))
    return false;
  type = die::Reference(*type, DW_AT_type);
  return type && dwarf_peel_type(&*type, &*type) == 0 && die::Name(*type) == die::Name(record);
}

// The C++ ABI's "non-trivial for the purposes of calls". clang says so, and gcc leaves it to us.
bool IsPassedByReference(Dwarf_Die record, const Type& type) {
  if (const auto convention = die::Number(record, DW_AT_calling_convention)) {
    return convention == DW_CC_pass_by_reference;
  }
  const std::string_view name = die::Name(record).substr(0, die::Name(record).find('<'));
  bool deleted = false;
  bool usable = false;
  for (const Dwarf_Die method : die::Children(record)) {
    if (die::Tag(method) != DW_TAG_subprogram) continue;
    const bool copies = die::Name(method) == name && CopiesOrMoves(method, record);
    if (!copies && !die::Name(method).starts_with('~')) continue;
    if (die::Flag(method, DW_AT_deleted)) {
      deleted |= copies;
    } else if (die::Flag(method, DW_AT_artificial) ||
               die::Number(method, DW_AT_defaulted) == DW_DEFAULTED_in_class) {
      usable |= copies;
    } else {
      return true;
    }
  }
  return (deleted && !usable) || std::ranges::any_of(type.members, [](const Member& member) {
           return member.artificial || member.virtual_slot || member.type->by_reference;
         });
}

}  // namespace

TypePtr DwarfTypes::Load(std::optional<Dwarf_Die> entry) {
  if (!entry) return BuiltInType("void");
  if (const auto found = loaded_.find(entry->addr); found != loaded_.end()) return found->second;
  if (depth_ > kMaxTypeDepth) return Share(Opaque(0));
  // What a type that holds itself finds in its own place.
  loaded_[entry->addr] = Share(Opaque(0));
  ++depth_;
  Type type = Build(*entry);
  --depth_;
  type.name = SpellType(entry, language_);
  type.alignment = die::Number(*entry, DW_AT_alignment).value_or(type.alignment);
  return loaded_[entry->addr] = Share(std::move(type));
}

Type DwarfTypes::Build(Dwarf_Die entry) {
  if (const auto definition = die::Reference(entry, DW_AT_signature)) return *Load(definition);
  switch (die::Tag(entry)) {
    case DW_TAG_base_type:
      return BuildBase(entry);
    case DW_TAG_enumeration_type:
      return BuildEnum(entry);
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
      return BuildPointer(entry);
    case DW_TAG_array_type:
      return BuildArray(entry);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
      return BuildRecord(entry);
    case DW_TAG_typedef:
    case DW_TAG_const_type:
    case DW_TAG_volatile_type:
    case DW_TAG_restrict_type:
    case DW_TAG_atomic_type:
      return *TypeOf(entry);
    case DW_TAG_ptr_to_member_type: {
      const std::optional<Dwarf_Die> member = die::Reference(entry, DW_AT_type);
      return member && die::Tag(*member) == DW_TAG_subroutine_type ? Opaque(16)
                                                                   : *IntegerType(8, true);
    }
    case DW_TAG_subroutine_type:
      // A Go function value is a pointer.
      return language_ == die::Language::kGo ? *PointerTo(BuiltInType("void")) : Type{};
    case DW_TAG_unspecified_type:
      return die::Name(entry) == "decltype(nullptr)" ? *PointerTo(BuiltInType("void")) : Opaque(0);
    default:
      return Opaque(die::Number(entry, DW_AT_byte_size).value_or(0));
  }
}

Type DwarfTypes::BuildEnum(Dwarf_Die entry) {
  const TypePtr underlying = TypeOf(entry);
  Type type{.kind = Kind::kEnum,
            .size = die::Number(entry, DW_AT_byte_size).value_or(underlying->size),
            .is_signed = underlying->is_signed};
  if (!IsScalarSize(type.size)) return Opaque(type.size);
  for (const Dwarf_Die child : die::Children(entry)) {
    const std::optional<uint64_t> value = die::Number(child, DW_AT_const_value);
    if (die::Tag(child) != DW_TAG_enumerator || !value) continue;
    type.enumerators.emplace_back(ToUtf8(die::Name(child)), *value);
    type.is_signed |= underlying->kind == Kind::kVoid && static_cast<int64_t>(*value) < 0;
  }
  return type;
}

Type DwarfTypes::BuildPointer(Dwarf_Die entry) {
  return {.kind = Kind::kPointer,
          .size = 8,
          .reference = die::Tag(entry) != DW_TAG_pointer_type ||
                       (language_ == die::Language::kRust && die::Name(entry).starts_with('&')),
          .target = [this, entry] { return TypeOf(entry); }};
}

Type DwarfTypes::BuildArray(Dwarf_Die entry) {
  TypePtr array = TypeOf(entry);
  const bool by_reference = array->by_reference;
  const std::vector<uint64_t> bounds = ArrayBounds(entry);
  if (bounds.size() > kMaxTypeDepth) return Opaque(0);
  for (const uint64_t count : std::views::reverse(bounds)) array = ArrayOf(array, count);
  Type type = *array;
  type.by_reference = by_reference;
  type.in_vector_register = die::Flag(entry, DW_AT_GNU_vector);
  return type;
}

std::optional<Member> DwarfTypes::BuildMember(Dwarf_Die entry) {
  Member member{.name = ToUtf8(die::Name(entry)),
                .type = TypeOf(entry),
                .bit_size = static_cast<uint32_t>(die::Number(entry, DW_AT_bit_size).value_or(0)),
                .base = die::Tag(entry) == DW_TAG_inheritance,
                .artificial = die::Name(entry).starts_with("_vptr")};
  if (member.base) member.name = member.type->name;
  if (std::optional<Dwarf_Attribute> place = die::Attribute(entry, DW_AT_data_member_location)) {
    Dwarf_Op* ops = nullptr;
    size_t count = 0;
    if (const auto offset = die::Number(entry, DW_AT_data_member_location)) {
      member.bit_offset = 8 * *offset;
    } else if (dwarf_getlocation(&*place, &ops, &count) == 0 && count == 1 &&
               ops[0].atom == DW_OP_plus_uconst) {
      member.bit_offset = 8 * ops[0].number;
    } else {
      member.virtual_slot = VirtualSlot({ops, count});
      if (!member.virtual_slot) return std::nullopt;
    }
  }
  member.bit_offset += die::Number(entry, DW_AT_data_bit_offset).value_or(0);
  // DWARF 4 counts from the most significant bit of a storage unit.
  if (const auto from_top = die::Number(entry, DW_AT_bit_offset)) {
    const uint64_t unit = die::Number(entry, DW_AT_byte_size).value_or(member.type->size);
    member.bit_offset += 8 * unit - *from_top - member.bit_size;
  }
  return member;
}

void DwarfTypes::AddVariants(Dwarf_Die part, Type& type) {
  if (const auto tag = die::Reference(part, DW_AT_discr)) type.tag = BuildMember(*tag);
  for (const Dwarf_Die variant : die::Children(part)) {
    if (die::Tag(variant) != DW_TAG_variant) continue;
    for (const Dwarf_Die child : die::Children(variant)) {
      std::optional<Member> member = BuildMember(child);
      if (!member) continue;
      type.variants.push_back({member->name, die::Number(variant, DW_AT_discr_value)});
      type.members.push_back(*std::move(member));
    }
  }
}

Type DwarfTypes::BuildRecord(Dwarf_Die entry) {
  Type type{.kind = Kind::kStruct,
            .size = die::Number(entry, DW_AT_byte_size).value_or(0),
            .complete = !die::HasOwn(entry, DW_AT_declaration)};
  std::optional<Dwarf_Die> first_parameter;
  for (const Dwarf_Die child : type.complete ? die::Children(entry) : std::vector<Dwarf_Die>()) {
    const int tag = die::Tag(child);
    if (tag == DW_TAG_variant_part) AddVariants(child, type);
    if (tag == DW_TAG_template_type_parameter && !first_parameter) first_parameter = child;
    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
        die::HasOwn(child, DW_AT_declaration))
      continue;
    if (std::optional<Member> member = BuildMember(child))
      type.members.push_back(*std::move(member));
  }
  type.by_reference = type.complete && IsPassedByReference(entry, type);
  RecognizeLibraryType(type, entry, language_, [this, first_parameter] {
    return first_parameter ? TypeOf(*first_parameter) : Load(std::nullopt);
  });
  if (type.complete || type.sequence) return type;
  const std::optional<Dwarf_Die> definition = search_.FindDefinition(entry);
  return definition ? *Load(definition) : type;
}

}  // namespace tracerd::symbols::values

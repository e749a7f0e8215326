#include "lib/symbols/values/btf_types.h"

#include <bpf/btf.h>
#include <fmt/format.h>

#include <span>

#include "lib/base/bytes.h"
#include "lib/base/text.h"

namespace tracerd::symbols::values {
namespace {

using Kind = Type::Kind;

Type BuildInteger(const btf_type& entry, const std::string& name) {
  if (!IsScalarSize(entry.size)) return {.kind = Kind::kOpaque, .size = entry.size};
  const uint8_t encoding = btf_int_encoding(&entry);
  return {.kind = (encoding & BTF_INT_BOOL) != 0 ? Kind::kBool : Kind::kInteger,
          .size = entry.size,
          .is_signed = (encoding & BTF_INT_SIGNED) != 0,
          .character = name == "char"};
}

}  // namespace

std::string BtfTypes::NameAt(uint32_t offset) const {
  const char* name = btf__name_by_offset(btf_, offset);
  return name == nullptr ? "" : ToUtf8(name);
}

// A module's own types follow the kernel's, and hide them.
std::vector<uint32_t> BtfTypes::FindAll(std::string_view name, int kind) const {
  std::vector<uint32_t> ids;
  if (btf_ == nullptr) return ids;
  const uint32_t first_own =
      btf__base_btf(btf_) != nullptr ? btf__type_cnt(btf__base_btf(btf_)) : 0;
  for (uint32_t id = 1; id < btf__type_cnt(btf_); ++id) {
    const btf_type* entry = btf__type_by_id(btf_, id);
    if (btf_kind(entry) != kind) continue;
    const char* own = btf__name_by_offset(btf_, entry->name_off);
    if (own == nullptr || own != name) continue;
    if (id >= first_own && !ids.empty() && ids[0] < first_own) ids.clear();
    ids.push_back(id);
  }
  return ids;
}

std::optional<Prototype> BtfTypes::FindFunction(const std::string& name) {
  const std::vector<uint32_t> ids = FindAll(name, BTF_KIND_FUNC);
  if (ids.empty()) return std::nullopt;
  const uint32_t id = btf__type_by_id(btf_, ids[0])->type;
  for (const uint32_t other : ids) {
    if (btf__type_by_id(btf_, other)->type != id) return std::nullopt;
  }
  const btf_type* entry = btf__type_by_id(btf_, id);
  if (entry == nullptr || !btf_is_func_proto(entry)) return std::nullopt;
  Prototype prototype{.result = Load(entry->type)};
  for (const btf_param& parameter : std::span(btf_params(entry), btf_vlen(entry))) {
    // A parameter without a type is the "..." of a variadic function.
    if (parameter.type != 0)
      prototype.parameters.emplace_back(NameAt(parameter.name_off), Load(parameter.type));
  }
  return prototype;
}

TypePtr BtfTypes::FindType(std::string_view name) {
  constexpr std::pair<std::string_view, int> kKinds[] = {
      {"", BTF_KIND_TYPEDEF},   {"struct ", BTF_KIND_STRUCT}, {"union ", BTF_KIND_UNION},
      {"enum ", BTF_KIND_ENUM}, {"enum ", BTF_KIND_ENUM64},   {"", BTF_KIND_STRUCT}};
  for (const auto& [keyword, kind] : kKinds) {
    if (!name.starts_with(keyword)) continue;
    const std::vector<uint32_t> ids = FindAll(name.substr(keyword.size()), kind);
    if (!ids.empty()) return Load(ids[0]);
  }
  return nullptr;
}

std::string BtfTypes::Spell(uint32_t id, int depth) const {
  const btf_type* entry = btf__type_by_id(btf_, id);
  if (id == 0 || entry == nullptr || depth > kMaxTypeDepth) return "void";
  const std::string name = entry->name_off == 0 ? "{...}" : NameAt(entry->name_off);
  switch (btf_kind(entry)) {
    case BTF_KIND_PTR: {
      const std::string target = Spell(entry->type, depth + 1);
      return target + (target.ends_with('*') ? "*" : " *");
    }
    case BTF_KIND_ARRAY:
      return fmt::format("{}[{}]", Spell(btf_array(entry)->type, depth + 1),
                         btf_array(entry)->nelems);
    case BTF_KIND_STRUCT:
    case BTF_KIND_FWD:
      return "struct " + name;
    case BTF_KIND_UNION:
      return "union " + name;
    case BTF_KIND_ENUM:
    case BTF_KIND_ENUM64:
      return "enum " + name;
    case BTF_KIND_CONST: {
      const std::string target = Spell(entry->type, depth + 1);
      return target.ends_with('*') ? target + "const" : "const " + target;
    }
    case BTF_KIND_FUNC_PROTO:
      return Spell(entry->type, depth + 1) + " (...)";
    default:
      return btf_is_mod(entry) ? Spell(entry->type, depth + 1) : name;
  }
}

TypePtr BtfTypes::Load(uint32_t id) {
  if (const auto found = loaded_.find(id); found != loaded_.end()) return found->second;
  // What a type that holds itself finds in its own place.
  loaded_[id] = Share({.kind = Kind::kOpaque, .complete = false});
  if (depth_ > kMaxTypeDepth || btf__type_by_id(btf_, id) == nullptr) return loaded_[id];
  ++depth_;
  Type type = Build(id);
  --depth_;
  type.name = Spell(id);
  return loaded_[id] = Share(std::move(type));
}

Type BtfTypes::Build(uint32_t id) {
  const btf_type* entry = btf__type_by_id(btf_, id);
  if (btf_is_mod(entry) || btf_is_typedef(entry)) return *Load(entry->type);
  switch (btf_kind(entry)) {
    case BTF_KIND_INT:
      return BuildInteger(*entry, NameAt(entry->name_off));
    case BTF_KIND_FLOAT:
      return {.kind = entry->size == 4 || entry->size == 8 ? Kind::kFloat : Kind::kOpaque,
              .size = entry->size};
    case BTF_KIND_PTR:
      return {.kind = Kind::kPointer, .size = 8, .target = [this, target = entry->type] {
                return Load(target);
              }};
    case BTF_KIND_ARRAY:
      return *ArrayOf(Load(btf_array(entry)->type), btf_array(entry)->nelems);
    case BTF_KIND_STRUCT:
    case BTF_KIND_UNION:
      return BuildRecord(id);
    case BTF_KIND_ENUM:
    case BTF_KIND_ENUM64:
      return BuildEnum(id);
    case BTF_KIND_FWD: {
      const std::vector<uint32_t> ids =
          FindAll(NameAt(entry->name_off), btf_kflag(entry) ? BTF_KIND_UNION : BTF_KIND_STRUCT);
      return ids.size() == 1 ? *Load(ids[0]) : Type{.kind = Kind::kStruct, .complete = false};
    }
    default:
      return {};
  }
}

Type BtfTypes::BuildEnum(uint32_t id) const {
  const btf_type* entry = btf__type_by_id(btf_, id);
  if (!IsScalarSize(entry->size)) return {.kind = Kind::kOpaque, .size = entry->size};
  Type type{.kind = Kind::kEnum, .size = entry->size, .is_signed = btf_kflag(entry)};
  for (int i = 0; i < btf_vlen(entry); ++i) {
    if (btf_is_enum(entry)) {
      type.enumerators.emplace_back(NameAt(btf_enum(entry)[i].name_off), btf_enum(entry)[i].val);
    } else {
      type.enumerators.emplace_back(NameAt(btf_enum64(entry)[i].name_off),
                                    btf_enum64_value(btf_enum64(entry) + i));
    }
  }
  return type;
}

Type BtfTypes::BuildRecord(uint32_t id) {
  const btf_type* entry = btf__type_by_id(btf_, id);
  Type type{.kind = Kind::kStruct, .size = entry->size};
  for (int i = 0; i < btf_vlen(entry); ++i) {
    const btf_member& member = btf_members(entry)[i];
    type.members.push_back({NameAt(member.name_off), Load(member.type),
                            btf_member_bit_offset(entry, i), btf_member_bitfield_size(entry, i)});
  }
  return type;
}

}  // namespace tracerd::symbols::values

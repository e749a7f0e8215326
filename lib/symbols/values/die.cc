#include "lib/symbols/values/die.h"

namespace tracerd::symbols::values::die {
namespace {

// Damaged data can make references go round in a circle.
constexpr int kMaxLinks = 16;
constexpr int kMaxNesting = 64;

Dwarf_Die Follow(Dwarf_Die die, int name) {
  for (int i = 0; i < kMaxLinks; ++i) {
    Dwarf_Attribute attribute;
    Dwarf_Die next;
    if (dwarf_formref_die(dwarf_attr(&die, name, &attribute), &next) == nullptr) break;
    die = next;
  }
  return die;
}

}  // namespace

std::optional<Dwarf_Attribute> Attribute(Dwarf_Die die, int name) {
  Dwarf_Attribute attribute;
  if (dwarf_attr_integrate(&die, name, &attribute) == nullptr) return std::nullopt;
  // Go writes expressions as blocks, which libdw refuses from DWARF 4 on. A short one is encoded
  // alike.
  if ((name == DW_AT_location || name == DW_AT_frame_base) && attribute.form == DW_FORM_block1) {
    Dwarf_Block block;
    if (dwarf_formblock(&attribute, &block) == 0 && block.length < 0x80)
      attribute.form = DW_FORM_exprloc;
  }
  return attribute;
}

std::optional<uint64_t> Number(Dwarf_Die die, int name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  if (dwarf_formudata(dwarf_attr_integrate(&die, name, &attribute), &value) != 0)
    return std::nullopt;
  return value;
}

std::optional<Dwarf_Die> Reference(Dwarf_Die die, int name) {
  Dwarf_Attribute attribute;
  Dwarf_Die target;
  if (dwarf_formref_die(dwarf_attr_integrate(&die, name, &attribute), &target) == nullptr)
    return std::nullopt;
  return target;
}

std::string_view String(Dwarf_Die die, int name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
  return text == nullptr ? "" : text;
}

bool Flag(Dwarf_Die die, int name) {
  Dwarf_Attribute attribute;
  bool value = false;
  return dwarf_formflag(dwarf_attr_integrate(&die, name, &attribute), &value) == 0 && value;
}

std::vector<Dwarf_Die> Children(Dwarf_Die die) {
  std::vector<Dwarf_Die> children;
  Dwarf_Die child;
  for (int end = dwarf_child(&die, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    children.push_back(child);
  }
  return children;
}

Dwarf_Die Origin(Dwarf_Die die) { return Follow(die, DW_AT_abstract_origin); }

Dwarf_Die Unit(Dwarf_Die die) {
  Dwarf_Die unit;
  return dwarf_diecu(&die, &unit, nullptr, nullptr) != nullptr ? unit : die;
}

Language LanguageOf(Dwarf_Die unit) {
  switch (dwarf_srclang(&unit)) {
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
      return Language::kCpp;
    case DW_LANG_Rust:
      return Language::kRust;
    case DW_LANG_Go:
      return Language::kGo;
    case DW_LANG_Mips_Assembler:
      return Language::kAssembly;
    default:
      return Language::kC;
  }
}

std::string QualifiedName(Dwarf_Die die) {
  const Dwarf_Die declaration = Follow(Origin(die), DW_AT_specification);
  std::string name;
  Dwarf_Die parent = Unit(declaration);
  for (int depth = 0; depth < kMaxNesting; ++depth) {
    // Entries are stored depth first, so the last child that does not come after it holds it.
    std::optional<Dwarf_Die> holder;
    Dwarf_Die child;
    for (int end = dwarf_child(&parent, &child); end == 0 && child.addr <= declaration.addr;
         end = dwarf_siblingof(&child, &child)) {
      holder = child;
    }
    if (!holder || holder->addr == declaration.addr) break;
    parent = *holder;
    if (!Name(parent).empty()) name.append(Name(parent)).append("::");
  }
  return name.append(Name(die));
}

bool IsRecord(int tag) {
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool IsLocationList(Dwarf_Attribute attribute) {
  const unsigned form = dwarf_whatform(&attribute);
  return form == DW_FORM_sec_offset || form == DW_FORM_loclistx || form == DW_FORM_data4 ||
         form == DW_FORM_data8;
}

std::optional<uint64_t> EntryAddress(Dwarf_Die function) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  if (dwarf_entrypc(&function, &start) == 0 || dwarf_ranges(&function, 0, &base, &start, &end) > 0)
    return start;
  return std::nullopt;
}

}  // namespace tracerd::symbols::values::die

#include "lib/symbols/values/dwarf_type_names.h"

#include <fmt/format.h>

#include "lib/base/text.h"

namespace tracerd::symbols::values {
namespace {

// Function types branch, so it is their number that is limited, and not only their depth.
constexpr int kMaxEntries = 64;
constexpr size_t kMaxNameBytes = 512;

class Speller {
 public:
  explicit Speller(die::Language language) : language_(language) {}

  // `inner` is the part of a C declarator that has been built so far.
  std::string Spell(std::optional<Dwarf_Die> type, const std::string& inner) {
    if (!type) return Attach("void", inner);
    if (++entries_ > kMaxEntries) return Attach("...", inner);
    const int tag = die::Tag(*type);
    if (!die::Name(*type).empty() || die::IsRecord(tag) || tag == DW_TAG_enumeration_type) {
      return Attach(Named(*type), inner);
    }
    const std::optional<Dwarf_Die> next = die::Reference(*type, DW_AT_type);
    const bool indirect = inner.starts_with('*') || inner.starts_with('&');
    const std::string grouped = indirect ? "(" + inner + ")" : inner;
    switch (tag) {
      case DW_TAG_pointer_type:
        return Spell(next, "*" + inner);
      case DW_TAG_reference_type:
        return Spell(next, "&" + inner);
      case DW_TAG_rvalue_reference_type:
        return Spell(next, "&&" + inner);
      case DW_TAG_const_type:
        return Qualify("const", next, inner);
      case DW_TAG_volatile_type:
        return Qualify("volatile", next, inner);
      case DW_TAG_array_type:
        return Spell(next, grouped + Bounds(*type));
      case DW_TAG_subroutine_type:
        return Spell(next, grouped + Parameters(*type));
      default:
        return Spell(next, inner);
    }
  }

 private:
  static std::string Attach(const std::string& name, const std::string& inner) {
    return inner.empty() || inner.starts_with('[') ? name + inner : name + " " + inner;
  }

  static std::string Bounds(Dwarf_Die array) {
    std::string text;
    for (const uint64_t count : ArrayBounds(array))
      text += count == 0 ? "[]" : fmt::format("[{}]", count);
    return text;
  }

  std::string Named(Dwarf_Die type) const {
    const int tag = die::Tag(type);
    const std::string name(die::Name(type));
    const bool tagged = die::IsRecord(tag) || tag == DW_TAG_enumeration_type;
    if (!tagged || (language_ != die::Language::kC && !name.empty())) return name;
    const std::string keyword = tag == DW_TAG_union_type ? "union "
                                : die::IsRecord(tag)     ? "struct "
                                                         : "enum ";
    return keyword + (name.empty() ? "{...}" : name);
  }

  std::string Qualify(const std::string& word, std::optional<Dwarf_Die> next,
                      const std::string& inner) {
    if (next && die::Tag(*next) == DW_TAG_pointer_type) return Spell(next, Attach(word, inner));
    const std::string rest = Spell(next, inner);
    return rest.starts_with(word + " ") ? rest : word + " " + rest;
  }

  std::string Parameters(Dwarf_Die function) {
    std::vector<std::string> parts;
    for (const Dwarf_Die child : die::Children(function)) {
      parts.push_back(die::Tag(child) == DW_TAG_formal_parameter
                          ? Spell(die::Reference(child, DW_AT_type), "")
                          : "...");
    }
    return "(" + Join(parts, ", ") + ")";
  }

  die::Language language_;
  int entries_ = 0;
};

}  // namespace

std::string SpellType(std::optional<Dwarf_Die> type, die::Language language) {
  const std::string name = Speller(language).Spell(type, "");
  return ToUtf8(name.size() > kMaxNameBytes ? name.substr(0, kMaxNameBytes) + "..." : name);
}

std::vector<uint64_t> ArrayBounds(Dwarf_Die array) {
  std::vector<uint64_t> bounds;
  for (const Dwarf_Die range : die::Children(array)) {
    if (die::Tag(range) != DW_TAG_subrange_type) continue;
    const std::optional<uint64_t> last = die::Number(range, DW_AT_upper_bound);
    bounds.push_back(die::Number(range, DW_AT_count).value_or(last ? *last + 1 : 0));
  }
  if (bounds.empty()) bounds.push_back(0);
  return bounds;
}

}  // namespace tracerd::symbols::values

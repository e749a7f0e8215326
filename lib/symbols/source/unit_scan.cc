#include "lib/symbols/source/unit_scan.h"

#include <dwarf.h>

#include <optional>
#include <vector>

namespace tracerd::symbols {
namespace {

constexpr int kVariable = -1;
constexpr int kUnsupported = -2;
constexpr uint64_t kMaxCode = 1 << 16;

// A signed number has the same length.
uint64_t ReadLeb(ByteCursor& cursor) {
  uint64_t value = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = cursor.Read<uint8_t>();
    if (shift < 64) value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
}

// Forms that lead out of a unit are unsupported.
int SizeOf(uint64_t form) {
  switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
      return 0;
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_flag:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
      return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
      return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
      return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_sec_offset:
      return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_addr:
      return 8;
    case DW_FORM_data16:
      return 16;
    case DW_FORM_string:
    case DW_FORM_sdata:
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_exprloc:
    case DW_FORM_block:
    case DW_FORM_block1:
    case DW_FORM_block2:
    case DW_FORM_block4:
      return kVariable;
    default:
      return kUnsupported;
  }
}

struct Attribute {
  uint16_t name = 0;
  uint16_t form = 0;
  int size = 0;
};

struct Abbreviation {
  uint64_t tag = 0;
  bool has_children = false;
  bool declares = false;
  int size = 0;         // of its attributes, or kVariable
  int sibling_at = -1;  // where among them the next entry's offset is, if that is fixed
  size_t first = 0;
  size_t count = 0;
};

struct Value {
  uint16_t form = 0;
  uint64_t number = 0;
  std::string_view text;
};

Value ReadValue(ByteCursor& cursor, const Attribute& attribute) {
  Value value{attribute.form};
  if (attribute.size >= 0) {
    cursor.Take(attribute.size).copy(reinterpret_cast<char*>(&value.number), sizeof value.number);
  } else if (attribute.form == DW_FORM_string) {
    value.text = cursor.TakeCString();
  } else if (attribute.form == DW_FORM_block1) {
    cursor.Take(cursor.Read<uint8_t>());
  } else if (attribute.form == DW_FORM_block2) {
    cursor.Take(cursor.Read<uint16_t>());
  } else if (attribute.form == DW_FORM_block4) {
    cursor.Take(cursor.Read<uint32_t>());
  } else {
    value.number = ReadLeb(cursor);
    if (attribute.form == DW_FORM_exprloc || attribute.form == DW_FORM_block)
      cursor.Take(value.number);
  }
  return value;
}

class Scanner {
 public:
  Scanner(const ElfFile& file, const NameVisitor& visit)
      : info_(file.SectionNamed(".debug_info").bytes),
        table_(file.SectionNamed(".debug_abbrev").bytes),
        strings_(file.SectionNamed(".debug_str")),
        paths_(file.SectionNamed(".debug_line_str")),
        string_offsets_(file.SectionNamed(".debug_str_offsets").bytes),
        visit_(visit) {}

  bool Run() {
    for (ByteCursor units(info_); !units.rest().empty();) {
      const std::string_view rest = units.rest();
      const std::string_view body = units.Take(units.Read<uint32_t>());
      if (!units.ok() || !ScanUnit(rest.substr(0, sizeof(uint32_t) + body.size()))) return false;
    }
    return !info_.empty();
  }

 private:
  bool ReadAbbreviations(uint64_t offset) {
    abbreviations_.clear();
    attributes_.clear();
    ByteCursor cursor(table_);
    cursor.Take(offset);
    while (const uint64_t code = ReadLeb(cursor)) {
      Abbreviation entry{.tag = ReadLeb(cursor), .first = attributes_.size()};
      entry.has_children = cursor.Read<uint8_t>() != 0;
      while (true) {
        const uint64_t name = ReadLeb(cursor);
        const uint64_t form = ReadLeb(cursor);
        if (name == 0) break;
        if (form == DW_FORM_implicit_const) ReadLeb(cursor);
        const int size = SizeOf(form);
        if (size == kUnsupported || name == DW_AT_GNU_dwo_name || ++entry.count > kMaxCode)
          return false;
        if (name == DW_AT_sibling && form == DW_FORM_ref4) entry.sibling_at = entry.size;
        entry.declares |= name == DW_AT_declaration;
        entry.size = size == kVariable || entry.size == kVariable ? kVariable : entry.size + size;
        attributes_.push_back({static_cast<uint16_t>(name), static_cast<uint16_t>(form), size});
      }
      if (code > kMaxCode || entry.tag == DW_TAG_namespace) return false;
      if (code >= abbreviations_.size()) abbreviations_.resize(code + 1);
      abbreviations_[code] = entry;
    }
    return cursor.ok();
  }

  std::string_view TextOf(const Value& value) const {
    if (value.form == DW_FORM_string || value.form == 0) return value.text;
    if (value.form == DW_FORM_line_strp) return paths_.StringAt(value.number);
    if (value.form == DW_FORM_strp) return strings_.StringAt(value.number);
    ByteCursor offsets(string_offsets_);
    offsets.Take(offsets_base_ + value.number * sizeof(uint32_t));
    return strings_.StringAt(offsets.Read<uint32_t>());
  }

  // Reads an entry's attributes, and returns the offset of its sibling in the unit, or zero.
  uint64_t ReadEntry(ByteCursor& cursor, const Abbreviation& entry, int depth, uint32_t unit) {
    const bool wanted = depth == 0 || (entry.tag == DW_TAG_subprogram && !entry.declares);
    if (!wanted && entry.size != kVariable) {
      const std::string_view bytes = cursor.Take(entry.size);
      return entry.sibling_at >= 0 && cursor.ok() ? Load<uint32_t>(&bytes[entry.sibling_at]) : 0;
    }
    Value name;
    uint64_t sibling = 0;
    for (const Attribute& attribute : std::span(attributes_).subspan(entry.first, entry.count)) {
      const Value value = ReadValue(cursor, attribute);
      if (attribute.name == DW_AT_name) name = value;
      if (attribute.name == DW_AT_sibling) sibling = value.number;
      if (attribute.name == DW_AT_str_offsets_base) offsets_base_ = value.number;
    }
    if (wanted) visit_(TextOf(name), depth == 0, unit);
    return sibling;
  }

  bool ScanUnit(std::string_view unit) {
    ByteCursor cursor(unit.substr(sizeof(uint32_t)));
    const auto version = cursor.Read<uint16_t>();
    if (version == 5 && cursor.Read<uint8_t>() != DW_UT_compile) return false;
    if (version == 5) cursor.Take(1);  // the size of an address
    if (version > 5 || !ReadAbbreviations(cursor.Read<uint32_t>())) return false;
    if (version < 5) cursor.Take(1);
    const auto offset = static_cast<uint32_t>(cursor.rest().data() - info_.data());
    for (int depth = 0; !cursor.rest().empty();) {
      const uint64_t code = ReadLeb(cursor);
      if (code == 0) {
        --depth;
        continue;
      }
      if (code >= abbreviations_.size() || abbreviations_[code].tag == 0) return false;
      const Abbreviation& entry = abbreviations_[code];
      const uint64_t sibling = ReadEntry(cursor, entry, depth, offset);
      const size_t position = unit.size() - cursor.rest().size();
      if (sibling >= position && depth > 0) {
        cursor.Take(sibling - position);
      } else if (entry.has_children) {
        ++depth;
      }
    }
    return cursor.ok();
  }

  std::string_view info_;
  std::string_view table_;
  const Section& strings_;
  const Section& paths_;
  std::string_view string_offsets_;
  const NameVisitor& visit_;
  std::vector<Abbreviation> abbreviations_;
  std::vector<Attribute> attributes_;
  uint64_t offsets_base_ = 0;
};

}  // namespace

bool ScanUnits(const ElfFile& file, const NameVisitor& visit) {
  if ((file.SectionNamed(".debug_info").header.sh_flags & SHF_COMPRESSED) != 0) return false;
  return Scanner(file, visit).Run();
}

}  // namespace tracerd::symbols

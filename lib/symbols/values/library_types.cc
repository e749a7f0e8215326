#include "lib/symbols/values/library_types.h"

namespace tracerd::symbols::values {
namespace {

using Layout = Sequence::Layout;

// The library types nest a few levels, and one member leads to the next.
constexpr int kMaxWrappers = 10;

// The first member of a word's size that `matches`, however deeply it is wrapped.
template <typename Predicate>
std::optional<Member> FindWord(const Type& type, const Predicate& matches, int depth = 0) {
  for (Member member : type.members) {
    if (member.type->kind != Type::Kind::kStruct) {
      if (member.type->size == sizeof(uint64_t) && matches(member)) return member;
    } else if (depth < kMaxWrappers && member.type->size != 0) {
      std::optional<Member> inner = FindWord(*member.type, matches, depth + 1);
      if (inner) inner->bit_offset += member.bit_offset;
      if (inner) return inner;
    }
  }
  return std::nullopt;
}

// An empty `pointer` means the first pointer.
bool TakePair(Type& type, std::string_view pointer, std::string_view length, bool text,
              Layout layout = Layout::kPointerAndLength) {
  const std::optional<Member> start = FindWord(type, [&](const Member& member) {
    return member.type->kind == Type::Kind::kPointer && (pointer.empty() || member.name == pointer);
  });
  const std::optional<Member> end =
      FindWord(type, [&](const Member& member) { return member.name == length; });
  if (!start || !end) return false;
  type.sequence = {layout, start->bit_offset / 8, end->bit_offset / 8, text};
  type.target = start->type->target;
  return true;
}

void TakeCppString(Type& type, const std::string& name) {
  if (TakePair(type, "_M_p", "_M_string_length", true)) return;
  // The library holds these types' debug data, so a program may only declare them.
  if (!name.ends_with("allocator<char> >") || name.find("pmr") != std::string::npos) return;
  const bool libcxx = name.starts_with("std::__1::");
  const bool old = name.starts_with("std::basic_string");
  if (!libcxx && !old && !name.starts_with("std::__cxx11::")) return;
  type.sequence = {libcxx ? Layout::kShortOrLong
                   : old  ? Layout::kLengthBeforeText
                          : Layout::kPointerAndLength,
                   0, 8, true};
  type.size = libcxx ? 24 : old ? 8 : 32;
  type.by_reference = true;
  type.target = [] { return BuiltInType("char"); };
}

void RecognizeCpp(Type& type, Dwarf_Die entry) {
  const std::string_view own = die::Name(entry);
  const bool string = own.starts_with("basic_string<char,");
  const bool view = own.starts_with("basic_string_view<char,");
  const bool vector = own.starts_with("vector<") && !own.starts_with("vector<bool,");
  if (!string && !view && !vector) return;
  const std::string name = die::QualifiedName(entry);
  if (!name.starts_with("std::")) return;
  if (string) {
    TakeCppString(type, name);
  } else if (view) {
    TakePair(type, "", "_M_len", true) || TakePair(type, "", "__size", true) ||
        TakePair(type, "", "__size_", true);
  } else {
    TakePair(type, "_M_start", "_M_finish", false, Layout::kPointerAndEnd) ||
        TakePair(type, "__begin_", "__end_", false, Layout::kPointerAndEnd);
  }
}

void RecognizeRust(Type& type, Dwarf_Die entry, const std::function<TypePtr()>& first_parameter) {
  const std::string_view own = die::Name(entry);
  if (type.members.size() == 2 && type.members[0].name == "data_ptr") {
    const bool text = own == "&str" || own == "&mut str" ||
                      own.starts_with("alloc::boxed::Box<str,") || own == "&std::path::Path" ||
                      own == "&std::ffi::os_str::OsStr";
    if (!text && own.find('[') == std::string_view::npos) return;
    if (TakePair(type, "data_ptr", "length", text) && text)
      type.target = [] { return IntegerType(1, false); };
    return;
  }
  if (own != "String" && own != "PathBuf" && own != "OsString" && !own.starts_with("Vec<")) return;
  const std::string name = die::QualifiedName(entry);
  if (!name.starts_with("alloc::") && !name.starts_with("std::")) return;
  const bool text = !own.starts_with("Vec<");
  // A Vec's pointer has no type of its own.
  if (TakePair(type, "", "len", text) && !text) type.target = first_parameter;
}

void RecognizeGo(Type& type, Dwarf_Die entry) {
  constexpr int kGoKindAttribute = 0x2900;
  constexpr uint64_t kSlice = 23;
  constexpr uint64_t kString = 24;
  const std::optional<uint64_t> kind = die::Number(entry, kGoKindAttribute);
  if (kind == kString) TakePair(type, "str", "len", true);
  if (kind == kSlice) TakePair(type, "array", "len", false);
}

}  // namespace

void RecognizeLibraryType(Type& type, Dwarf_Die entry, die::Language language,
                          const std::function<TypePtr()>& first_parameter) {
  if (language == die::Language::kGo) {
    RecognizeGo(type, entry);
  } else if (language == die::Language::kRust) {
    RecognizeRust(type, entry, first_parameter);
  } else {
    RecognizeCpp(type, entry);
  }
}

}  // namespace tracerd::symbols::values

#include "lib/tracefs/format.h"

#include <algorithm>
#include <optional>

#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::tracefs {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool ConsumePrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text = Trim(text.substr(prefix.size()));
  return true;
}

// Records are under 64 KiB, so the 16 bits also keep sums of these numbers from overflowing.
std::optional<uint16_t> NumberAfter(std::string_view text, std::string_view key) {
  text = Trim(text);
  return ConsumePrefix(text, key) ? ParseInteger<uint16_t>(text) : std::nullopt;
}

// Parses "char comm[16]; offset:8; size:16; signed:0;".
std::optional<FormatField> ParseField(std::string_view line) {
  const std::vector<std::string_view> parts = Split(line, ';');
  if (parts.size() < 4) return std::nullopt;
  const auto offset = NumberAfter(parts[1], "offset:");
  const auto size = NumberAfter(parts[2], "size:");
  const auto is_signed = NumberAfter(parts[3], "signed:");
  if (!offset || !size || !is_signed) return std::nullopt;

  FormatField field{.offset = *offset, .size = *size, .is_signed = *is_signed != 0};
  std::string_view declaration = Trim(parts[0]);
  if (ConsumePrefix(declaration, "__data_loc ")) {
    field.storage = Storage::kDataLoc;
  } else if (ConsumePrefix(declaration, "__rel_loc ")) {
    field.storage = Storage::kRelLoc;
  }
  if (field.storage != Storage::kScalar && field.size != 4) return std::nullopt;
  if (const size_t open = declaration.find('['); open != kNone && declaration.ends_with(']')) {
    const std::string_view bound = declaration.substr(open + 1, declaration.size() - open - 2);
    field.elements = ParseInteger<uint16_t>(bound).value_or(0);
    if (field.storage == Storage::kScalar) field.storage = Storage::kArray;
    declaration = Trim(declaration.substr(0, open));
  }
  const size_t type_end = declaration.find_last_of(" *]");
  if (type_end == kNone) return std::nullopt;
  field.name = declaration.substr(type_end + 1);
  const std::string_view type = declaration.substr(0, type_end + 1);
  field.type = Trim(type.substr(0, type.find('[')));
  if (field.name.empty()) return std::nullopt;
  return field;
}

}  // namespace

const FormatField* Format::Find(std::string_view name) const {
  const auto found = std::ranges::find(fields, name, &FormatField::name);
  return found == fields.end() ? nullptr : &*found;
}

absl::StatusOr<Format> ParseFormat(std::string_view text) {
  Format format{.text = std::string(text)};
  for (std::string_view line : Split(text, '\n')) {
    line = Trim(line);
    if (line.starts_with("print fmt:")) break;
    if (const auto id = NumberAfter(line, "ID:")) format.id = *id;
    if (!ConsumePrefix(line, "field:")) continue;
    std::optional<FormatField> field = ParseField(line);
    if (!field) return InvalidArgument("BAD_FORMAT", "cannot read the field " + Quoted(line));
    if (!field->name.starts_with("common_")) format.fields.push_back(*std::move(field));
  }
  if (format.id == 0) return InvalidArgument("BAD_FORMAT", "the format file has no ID");
  return format;
}

}  // namespace tracerd::tracefs

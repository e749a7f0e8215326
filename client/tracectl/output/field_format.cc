#include "client/tracectl/output/field_format.h"

#include <algorithm>
#include <cmath>

namespace tracerd::tracectl {
namespace {

using client::Kind;
using client::MissingReason;

FieldFormat Compile(const client::Type& type, const std::string& path, const Spelling& spelling) {
  FieldFormat format{.path = spelling.word(path),
                     .mask = type.size >= 8 ? ~uint64_t{0} : (uint64_t{1} << 8 * type.size) - 1};
  for (const auto& [name, value] : type.names) {
    format.names.emplace_back(value & format.mask, spelling.word(name));
  }
  if (type.display != client::Display::kFlags || type.kind == Kind::kEnum) {
    // Stable, so that the first of several names for one value is found.
    std::ranges::stable_sort(format.names, {}, &FieldFormat::Name::first);
  }
  if (type.kind == Kind::kArray) format.members.push_back(Compile(*type.element, path, spelling));
  for (size_t i = 0; i < type.members.size(); ++i) {
    const client::Field& member = type.members[i];
    const bool named = type.kind == Kind::kStruct;
    const std::string step = named ? "." + member.name : "[" + std::to_string(i) + "]";
    format.members.push_back(Compile(member.type, path + step, spelling));
    if (named) format.members.back().key = spelling.key(member.name);
  }
  return format;
}

}  // namespace

const std::string* FieldFormat::NameOf(uint64_t bits) const {
  const auto found = std::ranges::lower_bound(names, bits & mask, {}, &Name::first);
  return found != names.end() && found->first == (bits & mask) ? &found->second : nullptr;
}

std::span<const SchemaFormat* const> SchemaFormats::Of(const client::Batch& batch) {
  of_batch_.clear();
  for (const client::Schema* schema : batch.schemas()) {
    const auto [entry, is_new] = by_id_.try_emplace(schema->id);
    SchemaFormat& format = entry->second;
    of_batch_.push_back(&format);
    if (!is_new) continue;
    format.head = head_(*schema);
    for (const client::Field& field : schema->fields) {
      format.fields.push_back(Compile(field.type, field.name, spelling_));
      format.fields.back().key = spelling_.key(field.name);
    }
  }
  return of_batch_;
}

MissingReason MissingMembers(const client::Value& value) {
  if (value.size() == 0) return MissingReason::kNone;
  const MissingReason first = MissingAsAWhole(value[0]);
  for (size_t i = 1; i < value.size() && first != MissingReason::kNone; ++i) {
    if (MissingAsAWhole(value[i]) != first) return MissingReason::kNone;
  }
  return first;
}

void AppendFloat(const client::Value& value, std::string_view quote, TextBuffer& out) {
  const double number = value.AsDouble().value_or(NAN);
  if (!std::isfinite(number)) {
    out.Append(quote);
    out.Append(std::isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity");
    out.Append(quote);
    return;
  }
  const size_t start = out.size();
  if (value.type().size == sizeof(float)) {
    out.AppendNumber(static_cast<float>(number));
  } else {
    out.AppendNumber(number);
  }
  if (out.view().find_first_of(".e", start) == std::string_view::npos) out.Append(".0");
}

}  // namespace tracerd::tracectl

#include "lib/symbols/values/common_type.h"

#include <algorithm>

#include "lib/event/schema.h"

namespace tracerd::symbols::values {
namespace {

bool IsInteger(const v1::Type& type) {
  return type.kind() == v1::KIND_INT || type.kind() == v1::KIND_UINT;
}

bool SameNames(const v1::Type& a, const v1::Type& b) {
  return std::ranges::equal(a.names(), b.names(), [](const auto& x, const auto& y) {
    return x.name() == y.name() && x.value() == y.value();
  });
}

void ConformLeaves(Graph& graph, const v1::Type& from, const v1::Type& to,
                   std::vector<Leaf>::iterator& leaf) {
  if (event::HasMembers(to.kind())) {
    for (int i = 0; i < to.members_size(); ++i)
      ConformLeaves(graph, from.members(i).type(), to.members(i).type(), leaf);
    return;
  }
  Term& term = (leaf++)->term;
  if (to.kind() == v1::KIND_FLOAT && from.size() < to.size()) {
    term = graph.Binary(internal::OPERATION_FLOAT_TO_DOUBLE, term, 0);
  } else if (from.kind() == v1::KIND_UINT && to.kind() == v1::KIND_INT &&
             from.size() == to.size()) {
    const Term fits = graph.Binary(internal::OPERATION_LESS, graph.Constant(~uint64_t{0}), term);
    term = graph.Provided(fits, term, v1::MISSING_REASON_UNSUPPORTED);
  }
}

}  // namespace

std::optional<v1::Type> CommonType(const v1::Type& first, const v1::Type& second) {
  v1::Type common = first;
  common.set_size(std::max(first.size(), second.size()));
  if (first.display() != second.display()) common.clear_display();
  if (first.source_name() != second.source_name()) common.clear_source_name();
  if (IsInteger(first) && IsInteger(second) && first.kind() != second.kind()) {
    const uint32_t unsigned_size = (first.kind() == v1::KIND_UINT ? first : second).size();
    common.set_kind(v1::KIND_INT);
    common.set_size(std::clamp(2 * unsigned_size, common.size(), 8U));
    return common;
  }
  const bool same_elements = first.element().kind() == second.element().kind() &&
                             first.element().size() == second.element().size() &&
                             SameNames(first.element(), second.element());
  if (first.kind() != second.kind() || !SameNames(first, second) || !same_elements ||
      first.members_size() != second.members_size()) {
    return std::nullopt;
  }
  for (int i = 0; i < first.members_size(); ++i) {
    std::optional<v1::Type> member = CommonType(first.members(i).type(), second.members(i).type());
    if (!member || first.members(i).name() != second.members(i).name()) return std::nullopt;
    *common.mutable_members(i)->mutable_type() = *std::move(member);
  }
  return common;
}

Value Conform(Graph& graph, Value value, const v1::Type& type) {
  if (!CommonType(type, value.type))
    return MissingValue(graph, type, v1::MISSING_REASON_UNSUPPORTED);
  auto leaf = value.leaves.begin();
  ConformLeaves(graph, value.type, type, leaf);
  value.type = type;
  return value;
}

}  // namespace tracerd::symbols::values

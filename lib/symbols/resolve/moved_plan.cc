#include "lib/symbols/resolve/moved_plan.h"

#include <algorithm>

#include "lib/plan/validate.h"
#include "lib/symbols/places/cheap_sites.h"

namespace tracerd::symbols {
namespace {

using internal::FetchPlan;

// A longer first offset could take such a chain past the kernel's limit on an expression.
constexpr int kMaxOffsets = 5;

void Renumber(FetchPlan& plan, const std::vector<uint32_t>& numbers) {
  for (internal::LeafPlan& leaf : *plan.mutable_leaves()) {
    leaf.set_node(numbers[leaf.node()]);
    for (uint32_t& word : *leaf.mutable_words()) word = numbers[word];
    for (internal::Span& span : *leaf.mutable_spans()) {
      span.set_address(numbers[span.address()]);
      if (span.has_length()) span.set_length(numbers[span.length()]);
    }
  }
  if (!plan.has_key()) return;
  plan.mutable_key()->set_stack(numbers[plan.key().stack()]);
  plan.mutable_key()->set_frame(numbers[plan.key().frame()]);
}

// Follows each read of a register that has changed by a known amount with the sum that undoes that.
bool AddDifferences(FetchPlan& plan, const std::vector<int64_t>& by_capture) {
  google::protobuf::RepeatedPtrField<internal::Node> nodes;
  nodes.Swap(plan.mutable_nodes());
  std::vector<uint32_t> numbers;
  for (internal::Node& node : nodes) {
    for (uint32_t& operand : *node.mutable_operands()) operand = numbers[operand];
    *plan.add_nodes() = node;
    if (node.operation() == internal::OPERATION_READ && by_capture[node.capture()] != 0) {
      if (node.size() != sizeof(uint64_t)) return false;
      plan.add_nodes()->set_value(by_capture[node.capture()]);
      internal::Node& sum = *plan.add_nodes();
      sum.set_operation(internal::OPERATION_ADD);
      sum.add_operands(plan.nodes_size() - 3);
      sum.add_operands(plan.nodes_size() - 2);
    }
    numbers.push_back(plan.nodes_size() - 1);
  }
  Renumber(plan, numbers);
  return true;
}

std::optional<FetchPlan> Rewritten(FetchPlan plan, const CheapSite& site) {
  std::vector<int64_t> differences;
  for (internal::Capture& capture : *plan.mutable_captures()) {
    differences.push_back(0);
    const bool in_memory = capture.offsets_size() != 0;
    if (in_memory && site.stored) return std::nullopt;
    if (!capture.has_cpu_register()) continue;
    const std::optional<Whereabouts>& now = site.registers.at(capture.cpu_register());
    if (!now || now->bytes < (in_memory ? sizeof(uint64_t) : capture.size()) ||
        capture.offsets_size() > kMaxOffsets) {
      return std::nullopt;
    }
    capture.set_cpu_register(static_cast<uint32_t>(now->holder));
    if (in_memory) {
      capture.set_offsets(0, capture.offsets(0) + now->difference);
    } else {
      differences.back() = now->difference;
    }
  }
  if (!AddDifferences(plan, differences) || !plan::CheckLimits(plan).ok()) return std::nullopt;
  return plan;
}

// The events of probes on successive lines have to come in the order of the lines.
bool ReachesAnotherLine(Program& program, const Site& site, uint64_t address) {
  const std::optional<Dwarf_Die> frame = program.index().FrameAt(site.address);
  if (!frame) return false;
  const std::span<const LineRow> rows = program.OutlineOf(*frame).rows();
  return std::any_of(
      std::ranges::upper_bound(rows, site.address, {}, &LineRow::address),
      std::ranges::upper_bound(rows, address, {}, &LineRow::address),
      [&](const LineRow& row) { return row.statement && !row.position.SameLine(site.position); });
}

}  // namespace

void MoveIfCheaper(Program& program, Site& site, FetchPlan& plan) {
  const bool at_start =
      site.role == internal::SITE_ROLE_HIT || site.role == internal::SITE_ROLE_ENTRY;
  if (!at_start || site.exact) return;
  const std::optional<CheapSite> cheap = FindCheapSite(program, site.address);
  if (!cheap) return;
  if (site.role == internal::SITE_ROLE_HIT && site.moment != Moment::kEntry &&
      ReachesAnotherLine(program, site, cheap->address)) {
    return;
  }
  if (std::optional<FetchPlan> moved = Rewritten(plan, *cheap)) {
    plan = *std::move(moved);
    site.address = cheap->address;
  }
}

}  // namespace tracerd::symbols

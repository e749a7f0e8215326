#include "lib/symbols/values/plan_builder.h"

#include <algorithm>

#include "lib/event/schema.h"
#include "lib/plan/validate.h"
#include "lib/symbols/values/read_merging.h"

namespace tracerd::symbols::values {
namespace {

using enum internal::Operation;
using internal::Capture;
using NodeKind = Graph::Node::Kind;

// Up to this many, captures are left as they are, so that the kernel can filter on them.
constexpr int kFewCaptures = 24;
// More than this could pass the kernel's limit on the length of a definition.
constexpr int kManyCaptures = 80;

void CollectLeafTypes(const v1::Type& type, std::vector<const v1::Type*>& types) {
  if (!event::HasMembers(type.kind())) types.push_back(&type);
  for (const v1::Field& member : type.members()) CollectLeafTypes(member.type(), types);
}

}  // namespace

uint32_t PlanBuilder::AddNode(internal::Node node) {
  *plan_.add_nodes() = std::move(node);
  return plan_.nodes_size() - 1;
}

uint32_t PlanBuilder::AddCapture(const Capture& capture) {
  const auto [found, added] = captures_.emplace(capture.SerializeAsString(), plan_.captures_size());
  if (added) *plan_.add_captures() = capture;
  return found->second;
}

bool PlanBuilder::IsMissing(uint32_t node) const {
  return plan_.nodes(static_cast<int>(node)).operation() == OPERATION_MISSING;
}

Capture PlanBuilder::CaptureAt(Graph::Direct place, internal::Shape shape, uint32_t size) const {
  const Graph::Node& base = graph_[place.base];
  Capture capture;
  if (base.kind == NodeKind::kLoad) {
    capture = CaptureAt({base.operands[0], static_cast<int64_t>(base.value)}, shape);
  } else if (base.kind == NodeKind::kRegister) {
    capture.set_cpu_register(base.value);
  } else if (base.kind == NodeKind::kKernelSymbol) {
    capture.set_kernel_symbol(base.symbol);
  } else {
    capture.set_address(base.value);
  }
  capture.add_offsets(place.offset);
  capture.set_shape(shape);
  capture.set_size(size);
  return capture;
}

// `term` is a register or a load.
uint32_t PlanBuilder::Read(Term term, uint32_t size, bool is_signed) {
  const Graph::Node& source = graph_[term];
  internal::Node node;
  Capture capture;
  if (source.kind == NodeKind::kLoad) {
    capture =
        CaptureAt({source.operands[0], static_cast<int64_t>(source.value)}, internal::SHAPE_WORD);
    if (source.operands.size() > 1) node.add_operands(Lower(source.operands[1]));
  } else {
    capture.set_cpu_register(source.value);
  }
  capture.set_size(size);
  capture.set_is_signed(is_signed && node.operands().empty());
  node.set_operation(OPERATION_READ);
  node.set_capture(AddCapture(capture));
  node.set_size(size);
  return AddNode(std::move(node));
}

uint32_t PlanBuilder::Lower(Term term) {
  if (const auto found = nodes_.find(term); found != nodes_.end()) return found->second;
  const Graph::Node& source = graph_[term];
  // The kernel reads at a symbol, but does not give its address.
  if (source.kind == NodeKind::kKernelSymbol)
    return Lower(graph_.Missing(v1::MISSING_REASON_UNSUPPORTED));
  if (source.kind != NodeKind::kOperation) {
    return nodes_[term] = Read(term, source.kind == NodeKind::kLoad ? source.size : 8, false);
  }
  internal::Node node;
  node.set_operation(source.operation);
  node.set_value(source.value);
  for (const Term operand : source.operands) {
    const uint32_t lowered = Lower(operand);
    if (IsMissing(lowered) && source.operation != OPERATION_CHOOSE) return nodes_[term] = lowered;
    node.add_operands(lowered);
  }
  return nodes_[term] = AddNode(std::move(node));
}

// Only a leaf's own width counts, so most need no computation at all.
uint32_t PlanBuilder::LowerScalar(Term term, const v1::Type& type) {
  if ((graph_.Is(term, OPERATION_SIGN_EXTEND) || graph_.Is(term, OPERATION_ZERO_EXTEND)) &&
      graph_.ConstantOf(graph_[term].operands[1]) >= 8 * type.size()) {
    term = graph_[term].operands[0];
  }
  const Graph::Node& source = graph_[term];
  const bool plain = source.kind == NodeKind::kRegister ||
                     (source.kind == NodeKind::kLoad && source.size == type.size());
  return plain ? Read(term, type.size(), event::IsSigned(type.kind())) : Lower(term);
}

// Whether all of a run is part of a variable, so that reading it cannot fail.
bool PlanBuilder::IsCertain(Graph::Direct place, const Run& run) const {
  return graph_.IsValid(place.base) && run.length && graph_.ConstantOf(*run.length);
}

// Whether to let the kernel find a string's end, which also tells an empty one from a fault.
bool PlanBuilder::WantsText(Graph::Direct place, const Run& run) const {
  if (!run.open_ended || !strings_.unbounded) return false;
  const bool fits = run.length && graph_.ConstantOf(*run.length) <= run.capacity;
  if (!graph_.kernel()) return !fits || !IsCertain(place, run);
  // The kernel drops a hit that has two strings of the greatest length, and counts it nowhere.
  return !fits && !has_text_;
}

internal::Span PlanBuilder::SpanAt(Graph::Direct place, const Run& run, bool text) {
  internal::Span span;
  // The address serves to find the ends of pages. That of a kernel symbol is not known, so its
  // block counts whole or not at all.
  const bool unknown = graph_[place.base].kind == NodeKind::kKernelSymbol;
  const bool certain = IsCertain(place, run);
  span.set_address(Lower(unknown || certain
                             ? graph_.Constant(~uint64_t{0})
                             : graph_.Offset(graph_.Checked(place.base), place.offset)));
  if (run.length) span.set_length(Lower(*run.length));
  if (text) span.set_text(AddCapture(CaptureAt(place, internal::SHAPE_TEXT)));
  // A text of more than a page gets no room of its own, and takes that of those after it. They have
  // a block to fall back on. The first does without, since a block doubles the cost of a hit.
  if (text && (graph_.kernel() || !strings_.spare || (!has_text_ && !run.length))) return span;
  Capture block = CaptureAt(place, internal::SHAPE_BLOCK, run.capacity);
  block.set_unit(run.unit);
  span.set_block(AddCapture(block));
  if (certain) return span;
  if (graph_.kernel()) {
    const int64_t last = std::max<int64_t>(int64_t{run.capacity} - 8, 0);
    span.set_check(internal::FAULT_CHECK_WITNESSES);
    span.set_first_witness(AddCapture(CaptureAt(place, internal::SHAPE_WITNESS)));
    span.set_last_witness(
        AddCapture(CaptureAt({place.base, place.offset + last}, internal::SHAPE_WITNESS)));
  } else if (!run.numbers) {
    span.set_check(internal::FAULT_CHECK_ZEROS);
  }
  return span;
}

void PlanBuilder::AddRun(const Leaf& leaf, internal::LeafPlan& plan) {
  std::vector<Graph::Direct> places;
  const Term index = graph_.Enumerate(leaf.run->address, places);
  plan.set_node(Lower(index));
  const bool text = places.size() == 1 && WantsText(places[0], *leaf.run);
  for (const Graph::Direct& place : places) *plan.add_spans() = SpanAt(place, *leaf.run, text);
  has_text_ |= text;
}

std::optional<v1::MissingReason> PlanBuilder::Add(const Value& value) {
  std::vector<const v1::Type*> types;
  CollectLeafTypes(value.type, types);
  bool all_missing = !types.empty();
  for (size_t i = 0; i < types.size(); ++i) {
    const Leaf& leaf = value.leaves[i];
    internal::LeafPlan plan;
    plan.set_terminated(leaf.terminated);
    if (leaf.run && !graph_.ReasonOf(leaf.term)) {
      AddRun(leaf, plan);
    } else {
      plan.set_node(event::IsScalar(types[i]->kind()) ? LowerScalar(leaf.term, *types[i])
                                                      : Lower(leaf.term));
    }
    for (const Term word : leaf.words) plan.add_words(Lower(word));
    plan.set_size(leaf.size);
    if (leaf.thread_name) {
      Capture name;
      name.set_thread_name(true);
      name.set_shape(internal::SHAPE_TEXT);
      internal::Span* span = plan.add_spans();
      span->set_address(plan.node());
      span->set_text(AddCapture(name));
    }
    all_missing &= IsMissing(plan.node());
    *plan_.add_leaves() = std::move(plan);
  }
  if (!all_missing) return std::nullopt;
  return static_cast<v1::MissingReason>(
      plan_.nodes(static_cast<int>(plan_.leaves().rbegin()->node())).value());
}

void PlanBuilder::SetKey(Term stack, Term frame) {
  plan_.mutable_key()->set_stack(Lower(stack));
  plan_.mutable_key()->set_frame(Lower(frame));
}

absl::StatusOr<internal::FetchPlan> PlanBuilder::Finish() const {
  if (plan_.captures_size() <= kFewCaptures && plan::CheckLimits(plan_).ok()) return plan_;
  // Wider gaps trade bytes for reads.
  absl::StatusOr<internal::FetchPlan> best;
  for (const uint32_t gap : {0, 8, 32, 128}) {
    internal::FetchPlan merged = MergeReads(plan_, gap);
    const absl::Status within = plan::CheckLimits(merged);
    if (within.ok() && merged.captures_size() <= kManyCaptures) return merged;
    if (within.ok()) {
      best = std::move(merged);
    } else if (gap == 0) {
      best = within;
    }
  }
  return best;
}

}  // namespace tracerd::symbols::values

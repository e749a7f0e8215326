#include "daemon/resolver/withholding.h"

#include <map>
#include <optional>

#include "lib/event/schema.h"
#include "lib/plan/validate.h"

namespace tracerd::resolver {
namespace {

using internal::Capture;
using internal::FetchPlan;

// Copies a plan's nodes behind new ones, which are the checks.
class Rewriter {
 public:
  explicit Rewriter(FetchPlan& plan) : plan_(plan) {
    old_nodes_.Swap(plan.mutable_nodes());
    zero_ = Add(internal::OPERATION_CONSTANT, {});
  }

  void Run() {
    for (internal::Node node : old_nodes_) {
      for (uint32_t& operand : *node.mutable_operands()) operand = moved_[operand];
      if (node.operation() == internal::OPERATION_READ) {
        if (const auto check = CheckOf(node.capture())) {
          const uint32_t guard =
              node.operands().empty() ? *check : Guarded(node.operands(0), *check);
          node.clear_operands();
          node.add_operands(guard);
        }
      }
      moved_.push_back(plan_.nodes_size());
      *plan_.add_nodes() = std::move(node);
    }
    for (internal::LeafPlan& leaf : *plan_.mutable_leaves()) MoveLeaf(leaf);
    if (!plan_.has_key()) return;
    plan_.mutable_key()->set_stack(moved_[plan_.key().stack()]);
    plan_.mutable_key()->set_frame(moved_[plan_.key().frame()]);
  }

 private:
  uint32_t Add(internal::Operation operation, std::initializer_list<uint32_t> operands) {
    internal::Node& node = *plan_.add_nodes();
    node.set_operation(operation);
    node.mutable_operands()->Add(operands.begin(), operands.end());
    return plan_.nodes_size() - 1;
  }

  // The value, unless the check is missing.
  uint32_t Guarded(uint32_t value, uint32_t check) {
    return Add(internal::OPERATION_OR, {value, Add(internal::OPERATION_AND, {check, zero_})});
  }

  // The capture of the last pointer on the way to another.
  uint32_t PointerTo(Capture capture) {
    capture.mutable_offsets()->RemoveLast();
    capture.set_shape(internal::SHAPE_WORD);
    capture.set_size(sizeof(uint64_t));
    capture.clear_unit();
    capture.clear_is_signed();
    const std::string wanted = capture.SerializeAsString();
    for (int i = 0; i < plan_.captures_size(); ++i) {
      if (plan_.captures(i).SerializeAsString() == wanted) return i;
    }
    *plan_.add_captures() = std::move(capture);
    return plan_.captures_size() - 1;
  }

  // A node that is missing unless the way to the capture was read. Nothing if it has no way.
  std::optional<uint32_t> CheckOf(uint32_t capture) {
    if (plan_.captures(static_cast<int>(capture)).offsets_size() < 2) return std::nullopt;
    const uint32_t pointer = PointerTo(plan_.captures(static_cast<int>(capture)));
    if (const auto known = checks_.find(pointer); known != checks_.end()) return known->second;
    const std::optional<uint32_t> before = CheckOf(pointer);
    const uint32_t read = Add(internal::OPERATION_READ, {});
    internal::Node& node = *plan_.mutable_nodes(static_cast<int>(read));
    node.set_capture(pointer);
    node.set_size(sizeof(uint64_t));
    if (before) node.add_operands(*before);
    return checks_[pointer] = Add(internal::OPERATION_POINTER, {read});
  }

  void MoveLeaf(internal::LeafPlan& leaf) {
    leaf.set_node(moved_[leaf.node()]);
    for (uint32_t& word : *leaf.mutable_words()) word = moved_[word];
    for (internal::Span& span : *leaf.mutable_spans()) {
      if (span.has_length()) span.set_length(moved_[span.length()]);
      const auto check = span.has_block() ? CheckOf(span.block()) : std::nullopt;
      const uint32_t address = moved_[span.address()];
      span.set_address(check ? Guarded(address, *check) : address);
    }
  }

  FetchPlan& plan_;
  google::protobuf::RepeatedPtrField<internal::Node> old_nodes_;
  std::vector<uint32_t> moved_;
  std::map<uint32_t, uint32_t> checks_;  // by the capture of a pointer
  uint32_t zero_ = 0;
};

}  // namespace

absl::Status WithholdUnverified(internal::ResolvedProbe& probe) {
  const std::vector<event::Leaf> leaves = event::Flatten(probe.info().fields());
  for (internal::ResolvedSite& site : *probe.mutable_sites()) {
    RETURN_IF_ERROR(plan::Validate(site.plan(), leaves, false));
    Rewriter(*site.mutable_plan()).Run();
    RETURN_IF_ERROR(plan::CheckLimits(site.plan()));
  }
  return absl::OkStatus();
}

}  // namespace tracerd::resolver

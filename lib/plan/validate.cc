#include "lib/plan/validate.h"

#include <fmt/format.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "lib/arch/registers.h"
#include "lib/base/bytes.h"
#include "lib/event/cell.h"
#include "lib/plan/limits.h"
#include "lib/plan/operations.h"

namespace tracerd::plan {
namespace {

using internal::Capture;
using internal::FetchPlan;

bool IsValidOrigin(const Capture& capture, bool kernel) {
  if (!std::ranges::all_of(capture.offsets(), IsNearOffset)) return false;
  const bool in_memory = !capture.offsets().empty();
  switch (capture.origin_case()) {
    case Capture::kCpuRegister:
      return capture.cpu_register() < arch::kRegisterCount &&
             (in_memory || capture.shape() == internal::SHAPE_WORD);
    case Capture::kAddress:
      return in_memory;
    case Capture::kKernelSymbol:
      return in_memory && kernel && IsKernelName(capture.kernel_symbol());
    case Capture::kThreadName:
      return !in_memory && capture.shape() == internal::SHAPE_TEXT;
    default:
      return false;
  }
}

bool IsValidShape(const Capture& capture, bool kernel) {
  switch (capture.shape()) {
    case internal::SHAPE_WORD:
      return IsScalarSize(capture.size());
    case internal::SHAPE_BLOCK:
      return capture.size() > 0 && IsScalarSize(capture.unit());
    case internal::SHAPE_TEXT:
      return capture.size() == 0;
    case internal::SHAPE_WITNESS:
      return capture.size() == 0 && kernel;
    default:
      return false;
  }
}

bool HasCapture(const FetchPlan& plan, uint32_t index, internal::Shape shape) {
  return index < static_cast<size_t>(plan.captures_size()) &&
         plan.captures(static_cast<int>(index)).shape() == shape;
}

bool HasNode(const FetchPlan& plan, uint32_t index) {
  return index < static_cast<size_t>(plan.nodes_size());
}

bool IsValidRead(const FetchPlan& plan, const internal::Node& node) {
  if (!HasCapture(plan, node.capture(), internal::SHAPE_WORD) &&
      !HasCapture(plan, node.capture(), internal::SHAPE_BLOCK)) {
    return false;
  }
  const uint32_t size = plan.captures(static_cast<int>(node.capture())).size();
  return IsScalarSize(node.size()) && node.size() <= size && node.value() <= size - node.size();
}

bool IsValidNode(const FetchPlan& plan, int index) {
  const internal::Node& node = plan.nodes(index);
  const auto earlier = [&](uint32_t operand) { return operand < static_cast<uint32_t>(index); };
  if (!std::ranges::all_of(node.operands(), earlier)) return false;
  const int operands = node.operands_size();
  switch (node.operation()) {
    case internal::OPERATION_CONSTANT:
      return operands == 0;
    case internal::OPERATION_MISSING:
      return operands == 0 && node.value() != event::kWhole && node.value() < event::kTruncated;
    case internal::OPERATION_READ:
      return operands <= 1 && IsValidRead(plan, node);
    case internal::OPERATION_POINTER:
      return operands == 1;
    case internal::OPERATION_CHOOSE:
      return operands >= 1;
    default:
      return IsBinary(node.operation()) && operands == 2;
  }
}

bool IsValidSpan(const FetchPlan& plan, const internal::Span& span) {
  const bool witnessed = HasCapture(plan, span.first_witness(), internal::SHAPE_WITNESS) &&
                         HasCapture(plan, span.last_witness(), internal::SHAPE_WITNESS);
  return HasNode(plan, span.address()) && (span.has_block() || span.has_text()) &&
         (!span.has_length() || HasNode(plan, span.length())) &&
         (!span.has_block() || HasCapture(plan, span.block(), internal::SHAPE_BLOCK)) &&
         (!span.has_text() || HasCapture(plan, span.text(), internal::SHAPE_TEXT)) &&
         internal::FaultCheck_IsValid(span.check()) &&
         (span.check() != internal::FAULT_CHECK_WITNESSES || witnessed);
}

bool IsValidLeaf(const FetchPlan& plan, const internal::LeafPlan& leaf, const v1::Type& type) {
  if (!HasNode(plan, leaf.node())) return false;
  if (event::IsScalar(type.kind())) return leaf.spans().empty() && leaf.words().empty();
  return std::ranges::all_of(leaf.spans(), [&](const auto& s) { return IsValidSpan(plan, s); }) &&
         std::ranges::all_of(leaf.words(), [&](uint32_t word) { return HasNode(plan, word); }) &&
         leaf.size() <= leaf.words_size() * sizeof(uint64_t);
}

size_t CountReads(const Capture& capture) {
  if (capture.shape() != internal::SHAPE_BLOCK) return 1;
  const size_t units = capture.size() / capture.unit();
  return (units + kUnitsPerRead - 1) / kUnitsPerRead + (capture.size() % capture.unit() != 0);
}

absl::Status Damaged(std::string_view part) {
  return Error(absl::StatusCode::kInternal, "BAD_PLAN",
               fmt::format("the symbol worker returned a fetch plan with a damaged {}", part));
}

absl::Status Passed(size_t amount, size_t limit, std::string_view what) {
  if (amount <= limit) return absl::OkStatus();
  return LimitExceeded(
      fmt::format("the values need {} {}, and the limit is {}; ask for less, or use several probes",
                  amount, what, limit));
}

}  // namespace

bool IsKernelName(std::string_view name) {
  constexpr size_t kMaxBytes = 512;
  return !name.empty() && name.size() <= kMaxBytes && !absl::ascii_isdigit(name[0]) &&
         std::ranges::all_of(name,
                             [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.'; });
}

absl::Status CheckLimits(const FetchPlan& plan) {
  size_t reads = 0;
  size_t bytes = 0;
  size_t depth = 0;
  for (const Capture& capture : plan.captures()) {
    reads += CountReads(capture);
    bytes += capture.size() != 0 ? capture.size() : sizeof(uint32_t);
    depth = std::max<size_t>(depth, capture.offsets_size());
  }
  RETURN_IF_ERROR(Passed(depth, kMaxPointerDepth, "levels of pointer depth"));
  RETURN_IF_ERROR(Passed(bytes, kMaxCapturedBytes, "captured bytes at a hit"));
  RETURN_IF_ERROR(Passed(reads, kMaxReads, "separate reads at a hit"));
  RETURN_IF_ERROR(Passed(plan.leaves_size(), kMaxLeaves, "fields and members"));
  return Passed(plan.nodes_size(), kMaxNodes, "steps of computation");
}

absl::Status Validate(const FetchPlan& plan, std::span<const event::Leaf> leaves, bool kernel) {
  for (const Capture& capture : plan.captures()) {
    if (!IsValidOrigin(capture, kernel) || !IsValidShape(capture, kernel))
      return Damaged("capture");
  }
  RETURN_IF_ERROR(CheckLimits(plan));
  for (int i = 0; i < plan.nodes_size(); ++i) {
    if (!IsValidNode(plan, i)) return Damaged("node");
  }
  if (!plan.leaves().empty() && static_cast<size_t>(plan.leaves_size()) != leaves.size()) {
    return Damaged("list of leaves");
  }
  for (int i = 0; i < plan.leaves_size(); ++i) {
    if (!IsValidLeaf(plan, plan.leaves(i), *leaves[i].type)) return Damaged("leaf");
  }
  if (plan.has_key() && !(HasNode(plan, plan.key().stack()) && HasNode(plan, plan.key().frame()))) {
    return Damaged("frame key");
  }
  return absl::OkStatus();
}

}  // namespace tracerd::plan

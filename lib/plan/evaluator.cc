#include "lib/plan/evaluator.h"

#include <cstring>

#include "lib/base/bytes.h"

namespace tracerd::plan {
namespace {

uint64_t Extend(uint64_t bits, size_t size, bool is_signed) {
  const size_t spare = 64 - 8 * size;
  return is_signed ? SignExtend(bits, 8 * size) : bits << spare >> spare;
}

}  // namespace

const internal::Node* PlainRead(const internal::FetchPlan& plan, int leaf, const v1::Type& type) {
  const internal::Node& node = plan.nodes(static_cast<int>(plan.leaves(leaf).node()));
  const bool plain = event::IsScalar(type.kind()) && node.operation() == internal::OPERATION_READ &&
                     node.operands().empty() && node.size() == type.size();
  return plain ? &node : nullptr;
}

Evaluator::Evaluator(const internal::FetchPlan& plan, std::span<const event::Leaf> leaves,
                     std::span<const uint32_t> positions, bool kernel)
    : kernel_(kernel), words_(plan.nodes_size() + 1) {
  std::vector<bool> needed(plan.nodes_size());
  for (int i = 0; i < plan.leaves_size(); ++i) {
    const v1::Type& type = *leaves[i].type;
    Scalar scalar{static_cast<uint32_t>(i), plan.leaves(i).node(),
                  static_cast<uint8_t>(type.size()), event::IsSigned(type.kind())};
    if (const internal::Node* read = PlainRead(plan, i, type)) {
      scalar.source = positions[read->capture()] + read->value();
      plain_.push_back(scalar);
      continue;
    }
    needed[scalar.source] = true;
    if (event::IsScalar(type.kind())) {
      computed_.push_back(scalar);
    } else {
      AddSequence(plan, i, type, positions, needed);
    }
  }
  if (plan.leaves().empty()) {
    const auto nothing = static_cast<uint32_t>(words_.size());
    words_.push_back({0, v1::MISSING_REASON_NOT_IN_SCOPE});
    for (uint32_t i = 0; i < leaves.size(); ++i)
      computed_.push_back({i, nothing, sizeof(uint64_t)});
  }
  if (plan.has_key()) needed[plan.key().stack()] = needed[plan.key().frame()] = true;
  AddSteps(plan, positions, needed);
}

void Evaluator::AddSequence(const internal::FetchPlan& plan, uint32_t cell, const v1::Type& type,
                            std::span<const uint32_t> positions, std::vector<bool>& needed) {
  const internal::LeafPlan& leaf = plan.leaves(static_cast<int>(cell));
  Sequence& sequence = sequences_.emplace_back(Sequence{
      .cell = cell,
      .node = leaf.node(),
      .element_size = type.kind() == v1::KIND_ARRAY ? type.element().size() : 1,
      .terminated = leaf.terminated(),
      .words = {leaf.words().begin(), leaf.words().end()},
      .size = leaf.size(),
      .buffer = std::string(leaf.words_size() * sizeof(uint64_t), '\0'),
  });
  for (const uint32_t word : leaf.words()) needed[word] = true;
  for (const internal::Span& span : leaf.spans()) {
    Source source{.address = span.address(), .check = span.check()};
    needed[span.address()] = true;
    if (span.has_length()) {
      source.length = span.length();
      needed[span.length()] = true;
    }
    if (span.has_text()) source.text = positions[span.text()];
    if (span.has_block()) {
      source.block_offset = positions[span.block()];
      source.block_size = plan.captures(static_cast<int>(span.block())).size();
    }
    if (span.check() == internal::FAULT_CHECK_WITNESSES) {
      source.first_witness = positions[span.first_witness()];
      source.last_witness = positions[span.last_witness()];
    }
    sequence.sources.push_back(source);
  }
}

void Evaluator::AddSteps(const internal::FetchPlan& plan, std::span<const uint32_t> positions,
                         std::vector<bool>& needed) {
  for (int i = plan.nodes_size() - 1; i >= 0; --i) {
    if (!needed[i]) continue;
    for (const uint32_t operand : plan.nodes(i).operands()) needed[operand] = true;
  }
  const auto absent = static_cast<uint32_t>(plan.nodes_size());
  for (int i = 0; i < plan.nodes_size(); ++i) {
    const internal::Node& node = plan.nodes(i);
    if (node.operation() == internal::OPERATION_CONSTANT) {
      words_[i].bits = node.value();
    } else if (node.operation() == internal::OPERATION_MISSING) {
      words_[i].missing = node.value();
    } else if (needed[i]) {
      Step step{node.operation(), static_cast<uint32_t>(i),
                node.operands().empty() ? absent : node.operands(0),
                IsBinary(node.operation()) ? node.operands(1) : absent};
      if (node.operation() == internal::OPERATION_READ) {
        step.offset = positions[node.capture()] + node.value();
        step.size = node.size();
      } else if (node.operation() == internal::OPERATION_CHOOSE) {
        step.offset = choices_.size();
        step.size = node.operands_size() - 1;
        choices_.insert(choices_.end(), node.operands().begin() + 1, node.operands().end());
      }
      steps_.push_back(step);
    }
  }
}

Word Evaluator::Compute(const Step& step, const char* record) const {
  const Word a = words_[step.a];
  if (a.missing != 0) return a;
  switch (step.operation) {
    case internal::OPERATION_READ:
      return {LoadUnsigned(record + step.offset, step.size)};
    case internal::OPERATION_POINTER:
      return CheckPointer(a.bits, kernel_);
    case internal::OPERATION_CHOOSE:
      return a.bits < step.size ? words_[choices_[step.offset + a.bits]]
                                : Word{0, v1::MISSING_REASON_INDEX_OUT_OF_RANGE};
    default:
      const Word b = words_[step.b];
      return b.missing != 0 ? b : Apply(step.operation, a.bits, b.bits);
  }
}

event::Cell Evaluator::Assemble(Sequence& sequence) const {
  char* next = sequence.buffer.data();
  for (const uint32_t node : sequence.words) {
    const Word word = words_[node];
    if (word.missing != 0) return {.status = word.missing};
    std::memcpy(next, &word.bits, sizeof word.bits);
    next += sizeof word.bits;
  }
  const std::string_view bytes(sequence.buffer.data(), sequence.size);
  return {.bytes = sequence.terminated ? UpToNul(bytes) : bytes};
}

event::Cell Evaluator::Read(const Sequence& sequence, const char* record,
                            std::span<const Text> texts) const {
  const uint64_t index = words_[sequence.node].bits;
  if (index >= sequence.sources.size()) return {.status = v1::MISSING_REASON_INDEX_OUT_OF_RANGE};
  const Source& source = sequence.sources[index];
  const Word address = words_[source.address];
  const Word length = source.length ? words_[*source.length] : Word{SpanInput::kNoLength};
  if (length.missing != 0) return {.status = length.missing};
  // An empty string commonly has no storage, so its pointer does not matter.
  if (length.bits == 0) return {};
  if (address.missing != 0) return {.status = address.missing};
  if (length.bits > SpanInput::kNoLength) return {.status = v1::MISSING_REASON_UNREADABLE};
  const auto vouches = [&](uint32_t witness) {
    return source.check == internal::FAULT_CHECK_WITNESSES &&
           texts[witness].state == Text::State::kWhole;
  };
  return ReadSpan({
      .address = address.bits,
      .length = length.bits,
      .terminated = sequence.terminated,
      .kernel = kernel_,
      .text = source.text ? &texts[*source.text] : nullptr,
      .block = {record + source.block_offset, source.block_size},
      .check = source.check,
      .first_page_read = vouches(source.first_witness),
      .last_page_read = vouches(source.last_witness),
  });
}

void Evaluator::Run(const char* record, std::span<const Text> texts, std::span<event::Cell> cells) {
  for (const Scalar& leaf : plain_) {
    const uint64_t bits = LoadUnsigned(record + leaf.source, leaf.size);
    cells[leaf.cell] = {.bits = Extend(bits, leaf.size, leaf.is_signed)};
  }
  for (const Step& step : steps_) words_[step.node] = Compute(step, record);
  for (const Scalar& leaf : computed_) {
    const Word word = words_[leaf.source];
    cells[leaf.cell] = {.bits = Extend(word.bits, leaf.size, leaf.is_signed),
                        .status = word.missing};
  }
  for (Sequence& sequence : sequences_) {
    event::Cell& cell = cells[sequence.cell];
    cell = {.status = words_[sequence.node].missing};
    if (cell.missing()) continue;
    cell = sequence.sources.empty() ? Assemble(sequence) : Read(sequence, record, texts);
    cell.bytes.remove_suffix(cell.bytes.size() % sequence.element_size);
  }
}

}  // namespace tracerd::plan

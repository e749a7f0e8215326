// Runs one site's fetch plan over the captures in a record. It knows nothing of how they got there.

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lib/event/cell.h"
#include "lib/event/schema.h"
#include "lib/plan/operations.h"
#include "lib/plan/span.h"
#include "tracerd/internal/plan.pb.h"

namespace tracerd::plan {

// Belongs to one thread.
class Evaluator {
 public:
  // The plan has passed Validate(). `positions` has one entry for each capture: the offset in the
  // record of a word or block, or the index among the texts of a text or witness.
  Evaluator(const internal::FetchPlan& plan, std::span<const event::Leaf> leaves,
            std::span<const uint32_t> positions, bool kernel);

  // Writes every cell. The record holds all words and blocks. Does not allocate.
  void Run(const char* record, std::span<const Text> texts, std::span<event::Cell> cells);

  // The value after Run() of a node that the frame key names.
  uint64_t ValueOf(uint32_t node) const { return words_[node].bits; }

 private:
  // A node that has to be computed at each hit.
  struct Step {
    internal::Operation operation;
    uint32_t node = 0;
    uint32_t a = 0;  // operands; one that is absent is a word that is never missing
    uint32_t b = 0;
    uint32_t offset = 0;  // of a read in the record, or of the alternatives in `choices_`
    uint32_t size = 0;    // of a read, or the number of alternatives
  };

  // A scalar leaf. A plain one comes straight from the record, and any other from a node.
  struct Scalar {
    uint32_t cell = 0;
    uint32_t source = 0;
    uint8_t size = 0;
    bool is_signed = false;
  };

  struct Source {
    uint32_t address = 0;
    std::optional<uint32_t> length;
    std::optional<uint32_t> text;
    uint32_t block_offset = 0;
    uint32_t block_size = 0;
    internal::FaultCheck check = internal::FAULT_CHECK_NONE;
    uint32_t first_witness = 0;
    uint32_t last_witness = 0;
  };

  // A leaf that is a string, bytes or an array.
  struct Sequence {
    uint32_t cell = 0;
    uint32_t node = 0;
    uint32_t element_size = 1;
    bool terminated = false;
    std::vector<Source> sources;
    std::vector<uint32_t> words;
    uint32_t size = 0;
    std::string buffer;  // where the words are put together
  };

  void AddSequence(const internal::FetchPlan& plan, uint32_t cell, const v1::Type& type,
                   std::span<const uint32_t> positions, std::vector<bool>& needed);
  void AddSteps(const internal::FetchPlan& plan, std::span<const uint32_t> positions,
                std::vector<bool>& needed);
  Word Compute(const Step& step, const char* record) const;
  event::Cell Assemble(Sequence& sequence) const;
  event::Cell Read(const Sequence& sequence, const char* record, std::span<const Text> texts) const;

  bool kernel_;
  std::vector<Scalar> plain_;
  std::vector<Scalar> computed_;
  std::vector<Sequence> sequences_;
  std::vector<Step> steps_;
  std::vector<uint32_t> choices_;
  std::vector<Word> words_;
};

// The read that is all there is to a scalar leaf, so that it is never missing; or null.
const internal::Node* PlainRead(const internal::FetchPlan& plan, int leaf, const v1::Type& type);

}  // namespace tracerd::plan

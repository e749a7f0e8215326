// Symbolic 64-bit words: what a value is, in terms of the registers and memory at one site.
//
// Terms are shared and folded as they are built. The kernel can only follow constant offsets, so a
// load from a computed address becomes a choice among loads from all the addresses within reach.

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/arch/registers.h"
#include "tracerd/internal/plan.pb.h"
#include "tracerd/v1/schema.pb.h"

namespace tracerd::symbols::values {

// An index in a Graph. A term's operands are smaller than it is.
enum class Term : uint32_t {};

class Graph {
 public:
  struct Node {
    enum class Kind { kRegister, kKernelSymbol, kLoad, kOperation };

    Kind kind = Kind::kOperation;
    internal::Operation operation = internal::OPERATION_CONSTANT;
    std::vector<Term> operands;  // of a load: its base, and its guard unless the base is valid
    uint64_t value = 0;          // a constant, a reason, a register, or the offset of a load
    uint32_t size = 0;           // of a load
    std::string symbol;

    auto operator<=>(const Node&) const = default;
  };

  // An address that the kernel can reach: a register, a symbol, a constant or a loaded pointer,
  // and a constant offset.
  struct Direct {
    Term base;
    int64_t offset = 0;
  };

  // `reach` is how many elements a variable index covers.
  Graph(bool kernel, uint32_t reach) : kernel_(kernel), reach_(reach) {}

  Term Constant(uint64_t value);
  Term Missing(v1::MissingReason reason);
  Term Register(arch::Register reg);
  Term KernelSymbol(const std::string& name);
  Term Binary(internal::Operation operation, Term a, Term b);
  Term Binary(internal::Operation operation, Term a, uint64_t b);
  Term Offset(Term a, uint64_t offset) { return Binary(internal::OPERATION_ADD, a, offset); }
  Term Extend(Term a, uint64_t bits, bool is_signed);
  Term Choose(Term index, const std::vector<Term>& alternatives);

  // `value` if `condition`, which is 0 or 1, holds.
  Term Provided(Term condition, Term value, v1::MissingReason otherwise);

  // Zero-extended. `size` is 1, 2, 4 or 8.
  Term Load(Term address, uint32_t size);

  // Appends all that `address` may be to `places`, and returns the index of the right one.
  Term Enumerate(Term address, std::vector<Direct>& places);

  // Says that a base needs no check, as a frame pointer does not.
  void MarkValid(Term base) { valid_.insert(base); }
  bool IsValid(Term base) const;

  // The base, or missing if it is NULL or cannot be an address.
  Term Checked(Term base);

  const Node& operator[](Term term) const { return *nodes_[static_cast<uint32_t>(term)]; }
  bool Is(Term term, internal::Operation operation) const;
  std::optional<uint64_t> ConstantOf(Term term) const;
  std::optional<v1::MissingReason> ReasonOf(Term term) const;

  // The term without a constant that is added to it, and that constant.
  Direct Peel(Term term) const;

  bool kernel() const { return kernel_; }
  uint32_t reach() const { return reach_; }

  // Whether choices multiplied beyond any plan, so that later ones were made missing.
  bool overflowed() const;

 private:
  struct Choice {
    Term index;
    std::vector<Term> addresses;
  };

  Term Intern(Node node);
  std::optional<Term> Simplify(internal::Operation operation, Term a, Term b);
  std::optional<Direct> AsDirect(Term address);
  std::optional<Choice> AsChoice(Term address);

  bool kernel_;
  uint32_t reach_;
  std::map<Node, Term> terms_;
  std::vector<const Node*> nodes_;
  std::set<Term> valid_;
};

}  // namespace tracerd::symbols::values

// A binary with everything that was worked out about it, which is kept between requests.

#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "lib/symbols/files/binary.h"
#include "lib/symbols/files/running_kernel.h"
#include "lib/symbols/places/function_code.h"
#include "lib/symbols/places/kernel_rules.h"
#include "lib/symbols/source/function_index.h"
#include "lib/symbols/source/outline.h"
#include "lib/symbols/source/source_paths.h"

namespace tracerd::symbols {

class Program {
 public:
  struct Identity {
    std::string title;  // for messages: "'/usr/bin/tar'" or "the kernel"
    bool kernel = false;
    std::string module;
    std::string build_id;
    bool has_addresses = true;  // false if the kernel hides them
  };

  Program(std::unique_ptr<Binary> binary, Identity identity)
      : binary_(std::move(binary)), identity_(std::move(identity)) {}

  Binary& binary() { return *binary_; }
  const SymbolTable& symbols() { return binary_->symbols(); }
  SourcePaths& paths() { return paths_; }
  const std::string& title() const { return identity_.title; }
  const std::string& module() const { return identity_.module; }
  bool kernel() const { return identity_.kernel; }
  const Identity& identity() const { return identity_; }
  bool go() const { return binary_->go(); }

  FunctionIndex& index();
  const KernelRules& kernel_rules();
  const btf* kernel_types();  // may be null
  const Outline& OutlineOf(Dwarf_Die frame);

  // The function that holds an address. Null if its bytes, or where it begins, are unknown.
  const FunctionCode* CodeAt(uint64_t address);

  // Whether the stack pointer is at the return address there. Nothing if no unwind table says.
  std::optional<bool> IsFrameless(uint64_t address);

  bool HasFramePointer(uint64_t address);

  // "parse+0x1c", or the address if no symbol holds it.
  std::string LocationOf(uint64_t address);

  // Why some debug data is lacking and how to get it, or "" if none is.
  std::string DebugAdvice();

  // Whether a file that this needs was looked for in vain.
  bool lacks_a_file() const {
    return binary_->lacks_a_file() || (index_ && !index_->problem().empty());
  }

  // Frees what is cheap to work out again.
  void Trim();

 private:
  // How the frame is found there: a register and an offset, or else all zeros.
  std::optional<Dwarf_Op> FrameRuleAt(uint64_t address);
  std::optional<std::vector<AddressRange>> RangesFromSymbols(uint64_t address);

  std::unique_ptr<Binary> binary_;
  Identity identity_;
  SourcePaths paths_;
  std::optional<FunctionIndex> index_;
  std::optional<KernelRules> kernel_rules_;
  std::optional<KernelTypes> kernel_types_;
  std::optional<std::vector<const Symbol*>> cold_parts_;
  std::map<const void*, Outline> outlines_;
  std::map<uint64_t, FunctionCode> code_;
};

// Refuses what only debug data can answer. `what` is such as "a probe on a line".
absl::Status NoDebugData(Program& program, std::string_view what);

}  // namespace tracerd::symbols

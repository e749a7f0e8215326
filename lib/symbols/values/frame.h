// A stack frame as DWARF expressions see it: the site's own, or that of one of its callers.

#pragma once

#include <array>
#include <memory>
#include <optional>

#include "lib/symbols/values/graph.h"
#include "lib/symbols/values/program.h"

namespace tracerd::symbols::values {

class Frame {
 public:
  // `callers` is how many frames up an entry value may be looked for.
  Frame(Program& program, const SiteContext& site, Graph& graph, int callers);

  Program& program() const { return program_; }
  const SiteContext& site() const { return site_; }
  Graph& graph() const { return graph_; }
  uint64_t pc() const { return pc_; }

  Term Register(uint64_t dwarf_number) const;

  // The stack pointer before the call that made this frame.
  Term Cfa() const { return cfa_; }

  // What DW_OP_fbreg counts from.
  Term Base() const;
  bool BaseIsCfa() const { return Base() == cfa_; }

  // Where a link-time address is in the running program.
  Term FileAddress(uint64_t address) const;

  // What a parameter was when the frame's function was entered.
  Term EntryValue(const PassedParameter& parameter) const;

 private:
  using Rules = std::shared_ptr<Dwarf_Frame>;

  Frame(const Frame& callee, const CallSite& call);

  Rules FindRules() const;
  Term CfaByRules() const;
  Term SavedRegister(int dwarf_number) const;

  Program& program_;
  const SiteContext& site_;
  Graph& graph_;
  int callers_;
  uint64_t pc_;
  std::optional<Dwarf_Die> function_;
  bool innermost_ = true;
  Rules rules_;
  std::array<Term, arch::kRegisterCount> registers_{};
  Term cfa_{};
};

}  // namespace tracerd::symbols::values

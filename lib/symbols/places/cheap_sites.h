// Finds, for a site on an instruction that the kernel would single-step, a later one that it
// emulates, and says where the registers' values have gone by then.

#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "lib/arch/registers.h"
#include "lib/symbols/places/program.h"

namespace tracerd::symbols {

// A register's earlier value is now `holder` + `difference`, in its low `bytes`.
struct Whereabouts {
  arch::Register holder = arch::Register::kAx;
  int64_t difference = 0;
  uint32_t bytes = 8;
};

struct CheapSite {
  uint64_t address = 0;
  std::array<std::optional<Whereabouts>, arch::kRegisterCount> registers;  // as at the plain site
  bool stored = false;  // on the way, something was stored in a part of the stack that was in use
};

// The instruction runs exactly once whenever the one at `address` does, and nothing between them
// can fault or be seen from outside. Nothing if there is none, or `address` is itself emulated.
std::optional<CheapSite> FindCheapSite(Program& program, uint64_t address);

bool IsEmulated(Program& program, uint64_t address);

}  // namespace tracerd::symbols

// Where a site is, in the terms that finding its variables needs.

#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct btf;

namespace tracerd::symbols {

// What is known about the machine's state when a site fires.
enum class Moment {
  kBody,          // only what the debug data says
  kEntry,         // a call has just arrived, so the calling convention holds
  kInlinedEntry,  // the spec named a function, and an inlined copy of it begins here
  kCalling,       // on a `call` of a library's function, whose arguments are in place
  kInStub,        // on the first instruction of the stub that such a call leads to
  kLeaving,       // on a `ret`: the stack pointer is as at the entry, and the result is in place
  kTailJump,      // on a jump to another function: the same, but there is no result yet
  kAfterReturn,   // in a kretprobe or uretprobe: the return address has been popped
};

struct DataSymbol {
  uint64_t address = 0;
  uint64_t size = 0;
};

// The file that holds a probe. Addresses are link-time addresses throughout.
struct FileContext {
  bool kernel = false;
  bool go = false;                // built by the Go compiler, whose stacks move
  Elf* elf = nullptr;             // the file that runs, with its code and relocations; may be null
  Dwarf* dwarf = nullptr;         // null without debug data
  Dwarf_CFI* eh_frame = nullptr;  // either may be null
  Dwarf_CFI* debug_frame = nullptr;
  const btf* kernel_btf = nullptr;  // of the kernel or the module, where there is no DWARF
  // Why there is no debug data and where to get it, to append to an error.
  std::string missing_debug_hint;
  // Looks a variable up in the symbol tables.
  std::function<std::optional<DataSymbol>(std::string_view name)> find_data_symbol;
  // User space: the address of a position in the file, if a segment maps it.
  std::function<std::optional<uint64_t>(uint64_t file_offset)> address_of_offset;
  // Kernel: an address as "SYMBOL" or "SYMBOL+OFFSET" that the running kernel knows, or nothing.
  std::function<std::optional<std::string>(uint64_t address)> kernel_address_name;
};

struct SiteContext {
  uint64_t address = 0;
  Moment moment = Moment::kBody;
  std::string symbol;       // the ELF symbol that holds the site, with any suffix such as ".isra.0"
  std::string description;  // for errors: "parse_header+0x1c (http.c:212)"
  // The function or inlined instance that the spec named, and the blocks in it that hold the site,
  // innermost first, then what encloses the function, ending with the unit. Empty without DWARF.
  std::vector<Dwarf_Die> scopes;
  // The DW_TAG_subprogram whose machine code holds the site, and so whose frame base applies.
  std::optional<Dwarf_Die> frame;
  // At an SDT marker: its operands as the note spells them, such as "-4@%edi 8@16(%rsp)".
  std::optional<std::string> sdt_operands;
  std::string import;  // at a call into a library: the symbol that is called
};

}  // namespace tracerd::symbols

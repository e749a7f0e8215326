// What values need from the file that runs: who calls a function, and where a global really is.

#pragma once

#include <libelf.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace tracerd::symbols::values {

class Image {
 public:
  // `elf` may be null, and then nothing is found.
  explicit Image(Elf* elf);

  // The code from an address to the end of its section.
  std::string_view CodeAt(uint64_t address) const;

  // The addresses that follow what looks like a direct call of `entry`. Code is not decoded, so a
  // few may be the middle of another instruction.
  std::vector<uint64_t> ReturnAddresses(uint64_t entry) const { return After('\xe8', entry); }

  // The same for long jumps.
  std::vector<uint64_t> JumpsTo(uint64_t entry) const { return After('\xe9', entry); }

  // The slot of the global offset table through which the file's code reaches a variable, which it
  // defines at `address` or else imports as `name`. A program that uses a library's variable takes
  // it over, and the library's own copy is then never updated.
  std::optional<uint64_t> SlotOf(std::optional<uint64_t> address, std::string_view name) const;

 private:
  struct Code {
    uint64_t address;
    std::string_view bytes;
  };

  std::vector<uint64_t> After(char opcode, uint64_t entry) const;

  Elf* elf_;
  std::vector<Code> code_;
};

}  // namespace tracerd::symbols::values

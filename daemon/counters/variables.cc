#include "daemon/counters/variables.h"

#include <fmt/format.h>

#include <set>
#include <string>
#include <vector>

#include "lib/base/fd.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::counters {
namespace {

constexpr uint64_t kKernelHalf = uint64_t{1} << 63;

uint64_t Hex(std::string_view text) { return ParseInteger<uint64_t>(text, 16).value_or(0); }

}  // namespace

std::optional<uint64_t> AddressIn(uint32_t tid, const Variable& variable) {
  return AddressInMaps(ReadFile(fmt::format("/proc/{}/maps", tid)).value_or(""), variable);
}

// A program can also map the file as data, so the copy that counts is the one with code. Devices
// are not compared, because overlayfs and btrfs give one file several.
std::optional<uint64_t> AddressInMaps(std::string_view maps, const Variable& variable) {
  std::optional<uint64_t> start;
  uint64_t end_of_first = 0;
  for (const std::string_view line : Split(maps, '\n')) {
    const std::vector<std::string_view> words = Split(line, ' ');  // range rwxp offset device inode
    if (words.size() < 5 || ParseInteger<uint64_t>(words[4]) != variable.inode) continue;
    const size_t dash = words[0].find('-');
    const uint64_t begin = Hex(words[0].substr(0, dash));
    const bool code = words[1].find('x') != std::string_view::npos;
    // In a small file, the code can begin in the same page of the file as the segment before it.
    if (Hex(words[2]) == variable.first_offset && !(code && begin == end_of_first)) {
      start = begin;
      end_of_first = Hex(words[0].substr(dash + 1));
    }
    if (!code || !start) continue;
    // The distance comes from the worker, which is not trusted.
    const bool in_user_space = variable.distance < kKernelHalf - *start;
    return in_user_space ? std::optional(*start + variable.distance) : std::nullopt;
  }
  return std::nullopt;
}

absl::StatusOr<uint64_t> KernelAddressOf(std::string_view name) {
  ASSIGN_OR_RETURN(const std::string symbols, ReadFile("/proc/kallsyms"));
  std::set<uint64_t> addresses;
  for (const std::string_view line : Split(symbols, '\n')) {  // address kind name\t[module]
    const std::string_view plain = line.substr(0, line.find('\t'));
    if (plain.substr(plain.rfind(' ') + 1) != name) continue;
    addresses.insert(Hex(plain.substr(0, plain.find(' '))));
  }
  if (addresses.empty()) {
    return NotFound("NO_SUCH_VARIABLE",
                    fmt::format("the kernel lists no variable {}\n  for a program's variable, name "
                                "its process with -p or -- COMMAND",
                                Quoted(name)));
  }
  if (addresses.size() > 1) {
    return InvalidArgument("AMBIGUOUS_PLACE",
                           fmt::format("the kernel has {} symbols named {}\n  write mem:ADDRESS, "
                                       "with an address from /proc/kallsyms",
                                       addresses.size(), Quoted(name)));
  }
  if (*addresses.begin() >= kKernelHalf) return *addresses.begin();
  return FailedPrecondition(
      "NO_ADDRESS",
      fmt::format("{} has no one address: each CPU has its own, or kernel.kptr_restrict hides it",
                  Quoted(name)));
}

}  // namespace tracerd::counters

#include "lib/symbols/stacks/kernel_code.h"

#include <sys/utsname.h>

#include <algorithm>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/symbols/files/running_kernel.h"

namespace tracerd::symbols {
namespace {

constexpr std::string_view kKernel = "[kernel]";
constexpr uint64_t kFreshNs = 30 * kNsPerSecond;

// kallsyms gives no sizes, and no function is this large.
constexpr uint64_t kMaxOffset = uint64_t{128} << 10;

}  // namespace

KernelCode::KernelCode(Host& host) : host_(host) {
  ReadSymbols();
  utsname system{};
  uname(&system);
  if (absl::StatusOr<DebugFile> file = FindVmlinux(host, system.release); file.ok()) {
    vmlinux_ = std::make_unique<Binary>(host, file->location, std::move(file->elf));
    source_.emplace(*vmlinux_);
  }
}

void KernelCode::ReadSymbols() {
  constexpr size_t kAddressDigits = 16;
  constexpr size_t kName = 19;
  spots_.clear();
  entries_.clear();
  text_ = ReadAll(host_, {0, "/proc/kallsyms"}).value_or("");
  read_ns_ = MonotonicNs();
  seen_outside_ = false;
  for (const std::string_view line : Split(text_, '\n')) {  // "ADDRESS T name\t[module]"
    const uint64_t address = ParseInteger<uint64_t>(line.substr(0, kAddressDigits), 16).value_or(0);
    if (address == 0 || line.size() <= kName) continue;
    const size_t tab = std::min(line.find('\t', kName), line.size());
    const std::string_view name = line.substr(kName, tab - kName);
    const bool code = std::string_view("TtWw").find(line[kAddressDigits + 1]) != std::string::npos;
    if (name == "_text") text_address_ = address;
    entries_.push_back(
        {address, code ? name : "", tab < line.size() ? line.substr(tab + 1) : kKernel});
  }
  std::ranges::stable_sort(entries_, {}, &Entry::address);
}

const KernelSpot& KernelCode::At(uint64_t address) {
  const auto [found, is_new] = spots_.try_emplace(address, KernelSpot{kKernel});
  KernelSpot& spot = found->second;
  if (is_new) {
    const auto after = std::ranges::upper_bound(entries_, address, {}, &Entry::address);
    const bool named = after != entries_.begin() && !std::prev(after)->name.empty() &&
                       address - std::prev(after)->address <= kMaxOffset;
    if (named) spot.module = std::prev(after)->module;
    if (named && source_ && spot.module == kKernel) {
      const uint64_t linked = vmlinux_->elf()->SectionNamed(".text").header.sh_addr;
      spot.frames = source_->FramesAt(address - text_address_ + linked);
    } else {
      spot.frames.emplace_back();
    }
    if (named) spot.frames.back().function = FrameNameOf(std::prev(after)->name, false);
  }
  seen_outside_ = seen_outside_ || spot.module != kKernel || spot.frames.back().function.empty();
  return spot;
}

void KernelCode::EndQuestion() {
  if (seen_outside_ && MonotonicNs() > read_ns_ + kFreshNs) ReadSymbols();
}

}  // namespace tracerd::symbols

#include "daemon/stacks/address_space.h"

#include <fmt/format.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::stacks {
namespace {

constexpr std::string_view kDeleted = " (deleted)";

uint64_t TakeNumber(std::string_view& text, char separator, int base = 16) {
  const std::string_view word = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), word.size() + 1));
  return ParseInteger<uint64_t>(word, base).value_or(0);
}

// "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH"
std::optional<Mapping> ParseLine(std::string_view line, Sighting sighting, bool with_data) {
  constexpr size_t kRightsBytes = 5;
  sighting.start = TakeNumber(line, '-');
  sighting.end = TakeNumber(line, ' ');
  if (line.size() < kRightsBytes) return std::nullopt;
  const bool is_code = line[2] == 'x';
  if (!is_code && !with_data) return std::nullopt;
  line.remove_prefix(kRightsBytes);
  const uint64_t offset = TakeNumber(line, ' ');
  const uint64_t high = TakeNumber(line, ':');
  sighting.device = makedev(high, TakeNumber(line, ' '));
  sighting.inode = TakeNumber(line, ' ', 10);
  sighting.path = line.substr(std::min(line.size(), line.find_first_not_of(' ')));
  return Mapping::Of(std::move(sighting), offset, is_code);
}

}  // namespace

const HeldFile& MappedFile::Hold(FileFinder& finder) {
  std::call_once(once_, [&] {
    if (sighting_.inode != 0) held_ = finder.Find(sighting_);
  });
  return held_;
}

HeldFile JitMap::Hold(FileFinder& finder) {
  const std::scoped_lock lock(mutex_);
  if (!home_) home_ = finder.JitHomeOf(lineage_);
  if (HeldFile found = finder.FindJitMap(*home_)) held_ = std::move(found);
  return held_;
}

std::optional<Mapping> Mapping::Of(Sighting sighting, uint64_t offset, bool is_code) {
  std::string& path = sighting.path;
  if (sighting.start >= sighting.end || path.starts_with("[uprobes") || path == "[vsyscall]") {
    return std::nullopt;
  }
  if (path.ends_with(kDeleted)) path.resize(path.size() - kDeleted.size());
  Mapping mapping{.start = sighting.start, .end = sighting.end, .is_code = is_code};
  // Shared anonymous memory is a file of the kernel's own.
  const bool is_file = sighting.inode != 0 && path != "/dev/zero" && path != "/anon_hugepage" &&
                       !path.starts_with('[');
  if (is_file) mapping.offset = offset;
  if (is_file || path == "[vdso]") mapping.file = std::make_shared<MappedFile>(std::move(sighting));
  return mapping;
}

bool Mapping::MayBeCompiled() const {
  return is_code && (file == nullptr || file->path().starts_with("/memfd:"));
}

void Mappings::Add(const Mapping& mapping) {
  const auto first = std::ranges::upper_bound(all_, mapping.start, {}, &Mapping::end);
  const auto last = std::ranges::lower_bound(all_, mapping.end, {}, &Mapping::start);
  std::vector<Mapping> pieces = {mapping};
  if (first != last && first->start < mapping.start) {
    pieces.insert(pieces.begin(), *first)->end = mapping.start;
  }
  if (first != last && std::prev(last)->end > mapping.end) {
    Mapping& rest = pieces.emplace_back(*std::prev(last));
    rest.offset += mapping.end - rest.start;
    rest.start = mapping.end;
  }
  all_.insert(all_.erase(first, last), pieces.begin(), pieces.end());
}

const Mapping* Mappings::Find(uint64_t address) const {
  const auto found = std::ranges::upper_bound(all_, address, {}, &Mapping::end);
  return found != all_.end() && found->start <= address ? &*found : nullptr;
}

void Snapshot::Read(const std::optional<kernel::Credentials>& viewer) {
  std::call_once(once_, [&] {
    const kernel::ActingAs acting(viewer);
    // /proc has nothing of a process whose first thread has exited, but has of its other threads.
    uint32_t task = pid_;
    std::string text = ReadFile(fmt::format("/proc/{}/maps", task)).value_or("");
    if (text.empty() && tid_ != pid_) {
      task = tid_;
      text = ReadFile(fmt::format("/proc/{}/maps", task)).value_or("");
    }
    const uint64_t read_ns = MonotonicNs();
    const Sighting common{.wall_ns = WallNs(), .lineage = {task}};
    for (const std::string_view line : Split(text, '\n')) {
      const std::optional<Mapping> mapping = ParseLine(line, common, with_data_);
      if (!mapping) continue;
      mappings_.Add(*mapping);
      if (mapping->MayBeCompiled() && !jit_) jit_ = std::make_shared<JitMap>(Lineage{pid_, tid_});
    }
    if (!text.empty()) read_ns_ = read_ns;
  });
}

const Mappings* Snapshot::mappings() const { return read_ns_ < end_ns_ ? &mappings_ : nullptr; }

const Mapping* AddressSpace::Find(uint64_t address) const {
  if (const Mapping* mapping = since.Find(address)) return mapping;
  const Mappings* older = before != nullptr ? before->mappings() : nullptr;
  return older != nullptr ? older->Find(address) : nullptr;
}

}  // namespace tracerd::stacks

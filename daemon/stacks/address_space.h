// What a process had mapped at one moment.
//
// The drain loop makes these, and may not wait for /proc or a disk. So whatever needs those is done
// once, by the first other thread that asks for it.

#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "daemon/stacks/file_finder.h"

namespace tracerd::stacks {

class MappedFile {
 public:
  explicit MappedFile(Sighting sighting) : sighting_(std::move(sighting)) {}

  const std::string& path() const { return sighting_.path; }

  // May wait. Null if the file cannot be had.
  const HeldFile& Hold(FileFinder& finder);

 private:
  const Sighting sighting_;
  std::once_flag once_;
  HeldFile held_;
};

// One process's perf-PID.map, which may appear at any time.
class JitMap {
 public:
  explicit JitMap(const Lineage& lineage) : lineage_(lineage) {}

  uint32_t pid() const { return lineage_[0]; }

  // May wait. Null if there has never been one.
  HeldFile Hold(FileFinder& finder);

 private:
  const Lineage lineage_;
  std::mutex mutex_;
  std::optional<JitHome> home_;
  HeldFile held_;
};

struct Mapping {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;
  std::shared_ptr<MappedFile> file;  // null for anonymous memory
  bool is_code = false;

  // Takes the name as the kernel gives it. Nothing for the kernel's own pages but the vDSO.
  static std::optional<Mapping> Of(Sighting sighting, uint64_t offset, bool is_code);

  bool MayBeCompiled() const;
};

class Mappings {
 public:
  // It replaces what it overlaps.
  void Add(const Mapping& mapping);
  const Mapping* Find(uint64_t address) const;
  std::span<const Mapping> all() const { return all_; }

 private:
  std::vector<Mapping> all_;  // by address
};

// The mappings that a process had before it was followed, from /proc.
class Snapshot {
 public:
  // `tid` is any of its threads that runs.
  Snapshot(uint32_t pid, uint32_t tid, bool with_data)
      : pid_(pid), tid_(tid), with_data_(with_data) {}

  uint32_t pid() const { return pid_; }

  // May wait.
  void Read(const std::optional<kernel::Credentials>& viewer);

  // The process has run another program since then, of which /proc would tell instead.
  void EndAt(uint64_t time_ns) { end_ns_ = time_ns; }

  // Each is null unless it has been read in time.
  const Mappings* mappings() const;
  std::shared_ptr<JitMap> jit() const { return mappings() != nullptr ? jit_ : nullptr; }

 private:
  const uint32_t pid_;
  const uint32_t tid_;
  const bool with_data_;
  std::once_flag once_;
  Mappings mappings_;
  std::shared_ptr<JitMap> jit_;
  std::atomic<uint64_t> read_ns_ = UINT64_MAX;
  std::atomic<uint64_t> end_ns_ = UINT64_MAX;
};

// Not changed once a sample has it.
struct AddressSpace {
  std::shared_ptr<Snapshot> before;  // null if the process was followed from its exec
  Mappings since;
  std::shared_ptr<JitMap> jit;  // of `since`

  // Does not wait, and so does not look at a snapshot that has not been read.
  const Mapping* Find(uint64_t address) const;
};

}  // namespace tracerd::stacks

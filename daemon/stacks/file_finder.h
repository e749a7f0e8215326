// Finds the very file that a process has mapped, and holds it, so that it can still be read once
// the process, the file's name or its container has gone.

#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "daemon/kernel/credentials.h"
#include "daemon/resolver/unwinder.h"

namespace tracerd::stacks {

// A process and its nearest ancestors, whose roots may be its own. Zero where unknown.
using Lineage = std::array<uint32_t, 4>;

// What the kernel said of one mapping.
struct Sighting {
  std::string path;
  uint64_t device = 0;  // as stat() gives it
  uint64_t inode = 0;
  uint64_t start = 0;
  uint64_t end = 0;
  int64_t wall_ns = 0;  // when it was mapped, or a later time at which it still was
  Lineage lineage{};
};

// Where a process's runtime would list what it has compiled.
struct JitHome {
  std::shared_ptr<UniqueFd> root;
  uint32_t pid = 0;  // as the process knows it
  uint32_t uid = 0;
};

using HeldFile = std::shared_ptr<const resolver::HeldFile>;

// Thread-safe. Its calls may wait for a disk. What it gives is closed with its last holder.
class FileFinder {
 public:
  // With a `viewer`, it finds only what that user could.
  explicit FileFinder(std::optional<kernel::Credentials> viewer) : viewer_(std::move(viewer)) {}

  const std::optional<kernel::Credentials>& viewer() const { return viewer_; }

  // Null if it is gone, or has been written to since.
  HeldFile Find(const Sighting& sighting);

  // Also looks at this file, for as long as the caller keeps it. Does not wait.
  void Consider(const std::shared_ptr<UniqueFd>& file);

  JitHome JitHomeOf(const Lineage& lineage);
  HeldFile FindJitMap(const JitHome& home) const;

 private:
  using Root = std::shared_ptr<UniqueFd>;
  using FileKey = std::tuple<uint64_t, uint64_t, std::string>;  // of a sighting

  Root RootOf(uint32_t pid);
  std::vector<Root> OtherRoots(const Lineage& lineage);
  HeldFile Search(const Sighting& sighting);
  HeldFile Hold(UniqueFd file, Root root, const Sighting& sighting);

  const std::optional<kernel::Credentials> viewer_;
  std::mutex mutex_;  // for the rest, and never held while a file system is asked
  std::map<std::pair<uint64_t, uint64_t>, std::weak_ptr<UniqueFd>> roots_;  // by mount and inode
  std::map<FileKey, std::weak_ptr<const resolver::HeldFile>> files_;
  std::vector<std::weak_ptr<UniqueFd>> considered_;
};

}  // namespace tracerd::stacks

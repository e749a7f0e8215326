// Whose calls have to be followed for a target, and whose are shown. The first is more: any thread
// of a process can close the descriptors of the others, on any CPU.

#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "daemon/capture/target.h"

namespace tracerd::syscalls {

// But for observed() and ListProcesses(), it belongs to the engine's thread.
class Audience {
 public:
  explicit Audience(const capture::Target& target);

  const capture::Target& observed() const { return observed_; }

  // The processes that are observed at this moment.
  std::vector<uint32_t> ListProcesses() const;

  bool IsShown(uint32_t pid, uint32_t tid) const {
    return (hidden_.empty() || !hidden_.contains(pid) || threads_.contains(tid)) &&
           (held_.empty() || !held_.contains(pid));
  }

  void OnProcessFork(uint32_t parent_pid, uint32_t child_pid);

  // A command is followed while it is held, and shown from its call of execve() on.
  void OnExec(uint32_t pid) { held_.erase(pid); }
  void OnLoss() { held_.clear(); }

 private:
  capture::Target observed_;
  absl::flat_hash_set<uint32_t> threads_;  // that the target names
  absl::flat_hash_set<uint32_t> hidden_;   // the processes that are observed only for their sake
  absl::flat_hash_set<uint32_t> held_;
};

}  // namespace tracerd::syscalls

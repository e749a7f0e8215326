// Copies what a call's arguments point to into the rings, with a BPF program on `sys_exit`.
//
// BPF cannot page memory in, so it reads at the exit, when the call has done that. Its first step
// is to leave out the tasks that are not in a target of processes. It all goes with its
// descriptors.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "daemon/capture/event_set.h"
#include "lib/base/fd.h"
#include "lib/syscalls/table.h"

namespace tracerd::syscalls {

// One record. There is one for each argument that IsCopied(), unless that is NULL.
struct CopiedMemory {
  uint64_t pointer = 0;
  std::string_view bytes;
  uint8_t status = 0;  // a cell's
};

std::optional<CopiedMemory> ParseCopiedMemory(std::string_view raw);

// The paths that no other way brings.
enum class CopiedPaths : uint8_t {
  kOfStat,  // an empty one, which is how libc writes fstat(), passes over getname_flags
  kAll,
};

class Copier {
 public:
  // Why the kernel does not take the programs, if it does not. Attaches nothing.
  static absl::Status Check();

  // `outputs` has an event with OutputAttributes() for each CPU.
  static absl::StatusOr<std::unique_ptr<Copier>> Attach(const capture::Target& target,
                                                        CopiedPaths paths,
                                                        const capture::EventSet& outputs);

  // Its samples hold all that those of `sampler` do, so either can end a call.
  static perf_event_attr OutputAttributes(perf_event_attr sampler);

  // Adds processes of the target. Their later descendants add themselves.
  void Cover(std::span<const uint32_t> pids) const;

  // `index` is in the signature's `copies`.
  bool IsCopied(const Signature& call, size_t index) const;

 private:
  class Writer;

  absl::Status MakeMaps();
  absl::Status FillMaps(const capture::EventSet& outputs) const;

  CopiedPaths paths_ = CopiedPaths::kAll;
  std::optional<kernel::Credentials> viewer_;
  UniqueFd recipes_;    // by the number of a call
  UniqueFd processes_;  // by pid
  UniqueFd offspring_;  // by the kernel's address of a task
  UniqueFd scratch_;
  UniqueFd outputs_;
  std::vector<UniqueFd> links_;
};

}  // namespace tracerd::syscalls

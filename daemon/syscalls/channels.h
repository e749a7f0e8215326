// The tracefs events from which system calls are put together, chosen by what the kernel has.
//
// All calls come from the two `raw_syscalls` tracepoints, since closing one for each call would
// take a grace period each. Paths come in the first of these ways that works:
//
//  1. a return probe on getname_flags, in kernels from before the string fields;
//  2. the BPF program of copier.h, which in any case brings socket addresses;
//  3. the string fields of the calls' own tracepoints. They come last because they cut a path short
//     and rewrite its unprintable bytes, and because each is a tracepoint to close.

#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "daemon/kernel/kernel.h"
#include "daemon/syscalls/copier.h"
#include "lib/syscalls/table.h"
#include "lib/tracefs/tracepoint.h"

namespace tracerd::syscalls {

struct Channel {
  enum class Role : uint8_t { kEntry, kExit, kNewTask, kExec, kGetname, kStringFields };

  Role role;
  uint32_t event_id;
  tracefs::TracepointDecoder decoder;
  // The cells that matter to the role, in the order in which channels.cc names them. With
  // kStringFields they are in step with the signature's `copies`.
  std::vector<size_t> cells;
};

struct Channels {
  std::vector<Channel> all;
  std::shared_ptr<kernel::Definition> getname;  // may be null
  bool has_bpf = false;
  CopiedPaths paths_by_bpf = CopiedPaths::kAll;
};

// Fails with UNSUPPORTED_KERNEL, and says what is lacking. Arms nothing.
absl::StatusOr<Channels> ChooseChannels(kernel::Kernel& kernel);

bool HasStringFields(const kernel::Tracefs& tracefs);

// The channel for a call's own entry tracepoint, if that has a string field for each of its paths.
std::optional<Channel> StringFieldChannel(const Signature& call, const tracefs::Format& format);

}  // namespace tracerd::syscalls

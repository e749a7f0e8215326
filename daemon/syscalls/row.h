// The fields of the event `tracerd:syscall`, and their values for one call.

#pragma once

#include <array>
#include <span>
#include <string>

#include "daemon/syscalls/tasks.h"
#include "lib/event/cell.h"
#include "lib/event/schema.h"

namespace tracerd::syscalls {

event::Fields EventFields();

// Keeps its memory from one call to the next.
class Row {
 public:
  // The cells of `thread.call`. They last until that or its descriptions change, or the next
  // Fill().
  std::span<const event::Cell> Fill(const Thread& thread);

 private:
  // In the order of EventFields().
  enum Field : uint8_t {
    kName,
    kNumber,
    kClass,
    kArguments,
    kResult = kArguments + kMaxArguments,
    kErrno,
    kDuration,
    kPaths,
    kFdPaths = kPaths + 2,
    kFiles = kFdPaths + 2,
    kResultPath = kFiles + 2,
    kSocketAddress,
    kNewFds,
    kFieldCount,
  };

  void FillNumbers(const Call& call);
  void FillCopy(const Call& call, size_t index);
  void FillFile(const Call& call, size_t index);
  void FillResultPath(const Thread& thread);

  std::array<event::Cell, kFieldCount> cells_;
  std::array<Description, 2> resolved_;
  std::string address_;
};

// Whether the signature's descriptor at `index` stands for an open file in this call.
bool UsesDescriptor(const Call& call, size_t index);

}  // namespace tracerd::syscalls

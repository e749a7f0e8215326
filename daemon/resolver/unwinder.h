// The daemon's side of unwinding. It has a worker of its own, so that stacks neither wait for a
// probe that is being resolved nor hold one up.

#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "daemon/kernel/file_version.h"
#include "daemon/resolver/rights.h"
#include "lib/base/fd.h"
#include "lib/base/status.h"
#include "tracerd/internal/unwind.pb.h"
#include "tracerd/v1/stack.pb.h"

namespace tracerd::resolver {

class Supervisor;

// A file that the worker may ask for by its id.
struct HeldFile {
  uint64_t id = 0;
  UniqueFd file;                   // O_PATH
  std::shared_ptr<UniqueFd> root;  // in which its debug files are looked for, or null for ours
  std::string path;
  // What a program or library must still be like. Not set for a perf-PID.map, which grows.
  std::optional<kernel::FileStamp> stamp;
};

using HeldFiles = std::map<uint64_t, std::shared_ptr<const HeldFile>>;  // by id

struct StackWork {
  internal::StackQuestion question;
  HeldFiles files;
};

class Unwinder {
 public:
  // With a `viewer`, the worker gets only the files which that user may read.
  explicit Unwinder(std::optional<kernel::Credentials> viewer);
  ~Unwinder();

  // A sound table, with a stack for each sample. One thread at a time.
  absl::StatusOr<v1::StackTable> Unwind(StackWork work);

  // These two are for any thread.
  uint32_t worker_pid() const;
  void Shutdown();

 private:
  const Rights rights_;
  std::unique_ptr<Supervisor> supervisor_;
  std::set<uint64_t> harmful_;  // the files that a worker has died of
};

}  // namespace tracerd::resolver

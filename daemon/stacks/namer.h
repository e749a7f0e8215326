// Has the stacks of batches unwound and named, away from the drain loop. One serves all who have
// the same rights to files.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "daemon/resolver/unwinder.h"
#include "daemon/stacks/capture.h"
#include "daemon/stacks/errands.h"
#include "daemon/stacks/pending_batch.h"

namespace tracerd::stacks {

// Thread-safe, and no call but Shutdown() waits. Its errands keep it alive.
class Namer : public std::enable_shared_from_this<Namer> {
 public:
  explicit Namer(const std::optional<kernel::Credentials>& viewer)
      : finder_(viewer), unwinder_(viewer) {}

  const std::optional<kernel::Credentials>& viewer() const { return finder_.viewer(); }

  // Zero while there is none.
  uint32_t worker_pid() const { return unwinder_.worker_pid(); }

  // See FileFinder::Consider().
  void Consider(const std::shared_ptr<UniqueFd>& file) { finder_.Consider(file); }

  // These get hold of files at once, while their process is likely to be there.
  void Secure(const std::shared_ptr<MappedFile>& file);
  void Secure(const std::shared_ptr<JitMap>& jit);
  void Secure(const std::shared_ptr<Snapshot>& snapshot);

  // Finishes the batch, unless all have dropped it by then. `ticket` is kept until it is done.
  void Name(const std::shared_ptr<PendingBatch>& batch, std::vector<Capture> captures,
            std::shared_ptr<void> ticket);

  // Ends the worker, and waits a little for the threads.
  void Shutdown();

 private:
  FileFinder finder_;
  resolver::Unwinder unwinder_;
  Errands finding_{"tracerd-maps"};
  Errands naming_{"tracerd-stacks"};
};

}  // namespace tracerd::stacks

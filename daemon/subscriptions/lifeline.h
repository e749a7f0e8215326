// Tells when all the processes and threads that a target names have gone.

#pragma once

#include <memory>
#include <vector>

#include "daemon/capture/target.h"
#include "lib/base/fd.h"

namespace tracerd::subscriptions {

class Lifeline {
 public:
  explicit Lifeline(const capture::Target& target);

  // Becomes readable when IsCut() should be called again. Where this is null, call it now and then.
  std::shared_ptr<const UniqueFd> signal() const { return pidfd_; }

  bool IsCut();

  // Whether all of them that still run have passed beyond the rights of the target's viewer.
  bool IsForbidden() const;

 private:
  // All have to go, so it is enough to wait for one at a time.
  std::vector<capture::Task> processes_;
  std::vector<capture::Task> threads_;
  std::shared_ptr<const UniqueFd> pidfd_;  // of the last of `processes_`
  bool per_task_;
  std::optional<kernel::Credentials> viewer_;
};

}  // namespace tracerd::subscriptions

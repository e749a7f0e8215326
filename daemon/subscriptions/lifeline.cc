#include "daemon/subscriptions/lifeline.h"

#include <poll.h>
#include <sys/syscall.h>

#include "daemon/kernel/procfs.h"

namespace tracerd::subscriptions {

Lifeline::Lifeline(const capture::Target& target)
    : processes_(target.processes),
      threads_(target.threads),
      per_task_(target.per_task()),
      viewer_(target.viewer) {}

bool Lifeline::IsForbidden() const {
  if (!viewer_) return false;
  bool any = false;
  for (const auto* tasks : {&processes_, &threads_}) {
    for (const capture::Task& task : *tasks) {
      // One that is exiting has no program, and is open to nobody.
      const bool open = kernel::TaskHandle(task.tid).IsOpenTo(*viewer_);
      if (!capture::IsAlive(task, tasks == &processes_)) continue;
      if (open || !kernel::ReadExe(task.tid)) return false;
      any = true;
    }
  }
  return any;
}

bool Lifeline::IsCut() {
  for (; !processes_.empty(); processes_.pop_back(), pidfd_ = nullptr) {
    if (pidfd_ != nullptr) {
      pollfd exited{pidfd_->get(), POLLIN, 0};
      if (poll(&exited, 1, 0) <= 0) return false;
      continue;
    }
    // Opened before the check, so that it cannot be of a later process with the same id.
    UniqueFd pidfd(static_cast<int>(syscall(SYS_pidfd_open, processes_.back().tid, 0)));
    if (!capture::IsAlive(processes_.back(), true)) continue;
    if (pidfd.valid()) pidfd_ = std::make_shared<UniqueFd>(std::move(pidfd));
    return false;
  }
  while (!threads_.empty() && !capture::IsAlive(threads_.back(), false)) threads_.pop_back();
  return per_task_ && threads_.empty();
}

}  // namespace tracerd::subscriptions

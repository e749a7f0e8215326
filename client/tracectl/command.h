// The `-- COMMAND` of a stream: a child that waits before exec until the probes are armed.

#pragma once

#include <sys/types.h>

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "client/tracectl/semaphores.h"
#include "lib/base/fd.h"

namespace tracerd::tracectl {

class Command {
 public:
  // Call it before any thread exists and before any signal setting changes, so that the command
  // starts as it would have without tracectl.
  static absl::StatusOr<std::unique_ptr<Command>> Hold(std::vector<std::string> words,
                                                       bool output_to_stderr);

  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  // A command that was never released exits without having run.
  ~Command();

  pid_t pid() const { return pid_; }
  const std::string& path() const { return path_; }

  // Lets it exec, and holds it again at its entry point, when its libraries are mapped.
  absl::Status Load();
  bool loaded() const { return loaded_; }

  // Lets it exec or go on, and returns when it has. The same thread calls this and Load().
  absl::Status Release(std::vector<Semaphore> semaphores);

  // These two may be called from any thread. Once Wait() has returned, Signal() does nothing.
  void Signal(int signal);
  bool HasExited() const;

  // Its exit status as a shell gives it: 128 + N after signal N.
  int Wait();

 private:
  Command(pid_t pid, std::string path, UniqueFd gate);

  absl::Status AwaitExec(int gate) const;

  const pid_t pid_;
  const std::string path_;
  UniqueFd gate_;  // until it is released
  bool loaded_ = false;
  std::mutex mutex_;
  bool reaped_ = false;  // then `pid_` may be another process's
};

}  // namespace tracerd::tracectl

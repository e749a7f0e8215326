// Wakes a thread when a file may have changed. It says nothing about what happened, and can miss a
// change further up a path, so its user also looks at the files now and then.

#pragma once

#include <set>
#include <string>

#include "daemon/kernel/wakeup.h"
#include "lib/base/fd.h"

namespace tracerd::kernel {

// Belongs to one thread, but for Interrupt(). SIGIO must be blocked in every thread.
class FileAlarm {
 public:
  FileAlarm();

  // Adds a file to the next set. `root` is as for LookUp().
  void Watch(const UniqueFd* root, const std::string& path);

  // Makes the next set the current one.
  void Commit();

  // Returns true at a change, a ReadLease's signal or an Interrupt(), and false on timeout.
  bool Wait(int timeout_ms);

  void Interrupt() const { wakeup_.Signal(); }

 private:
  struct Watches {
    std::set<int> descriptors;
    std::set<std::string> names;  // those that matter in the watched folders
  };

  bool ReadEvents();

  UniqueFd inotify_;  // opened at the first need, because closing it takes milliseconds
  UniqueFd signals_;
  Wakeup wakeup_;
  Watches current_;
  Watches next_;
};

}  // namespace tracerd::kernel

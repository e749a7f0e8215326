// Says on standard error when something that is tried again and again begins to fail, and when it
// works again, without a line for each try.

#pragma once

#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "client/tracectl/output/output.h"
#include "lib/base/status.h"

namespace tracerd::serve {

// Safe to use from any thread.
class Troubles {
 public:
  // `what` is such as "the export of events".
  void Note(const std::string& what, const absl::Status& result) {
    const std::scoped_lock lock(mutex_);
    const std::string reason = result.ok() ? "" : ReasonOf(result);
    if (std::exchange(reasons_[what], reason) == reason) return;
    tracectl::Say(what + (result.ok() ? " works again" : " fails: " + MessageOf(result)));
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::string> reasons_;
};

}  // namespace tracerd::serve

// What a subscriber can ask to know about the process behind an event.

#pragma once

#include <compare>

namespace tracerd::event {

// Which facts beyond pid, tid and comm are wanted.
struct Details {
  bool ppid = false;
  bool uid = false;
  bool exe = false;
  bool cmdline = false;
  bool ancestors = false;

  auto operator<=>(const Details&) const = default;
};

}  // namespace tracerd::event

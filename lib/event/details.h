// What a subscriber can ask to know about the process behind an event.

#pragma once

#include <compare>
#include <initializer_list>

namespace tracerd::event {

// Which facts beyond pid, tid and comm are wanted.
struct Details {
  bool ppid = false;
  bool uid = false;
  bool exe = false;
  bool cmdline = false;
  bool ancestors = false;
  bool unit = false;
  bool container = false;
  bool pod = false;

  bool needs_cgroup() const { return unit || container || pod; }

  Details& operator|=(const Details& other) {
    for (const auto member :
         {&Details::ppid, &Details::uid, &Details::exe, &Details::cmdline, &Details::ancestors,
          &Details::unit, &Details::container, &Details::pod}) {
      this->*member |= other.*member;
    }
    return *this;
  }

  auto operator<=>(const Details&) const = default;
};

}  // namespace tracerd::event

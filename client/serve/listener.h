// Addresses as URLs write them, and the socket that listens on one.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lib/base/fd.h"

namespace tracerd::serve {

struct Authority {
  std::string host;  // in lower case, and without the brackets of an IPv6 address
  std::optional<uint16_t> port;

  std::string Text() const;
};

// Reads HOST, HOST:PORT, [IPv6] or [IPv6]:PORT.
std::optional<Authority> ParseAuthority(std::string_view text);

// This machine's.
std::string HostName();

struct Listener {
  UniqueFd socket;    // does not block
  Authority address;  // as it was named, with the port that it got
  bool is_loopback = false;
  bool is_wildcard = false;
};

// Port 0 takes any that is free.
absl::StatusOr<Listener> Listen(const Authority& address);

}  // namespace tracerd::serve

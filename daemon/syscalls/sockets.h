// Sockets in words: their protocols and addresses, and what /proc says of their ends.

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "daemon/syscalls/description.h"

namespace tracerd::syscalls {

// The kernel's name for what socket() makes of these arguments, such as "TCPv6", or "socket".
std::string ProtocolName(int family, int type, int protocol);

// A `struct sockaddr` as "127.0.0.1:80", "[::1]:80", "/run/a.sock" or "@abstract". Empty for an
// unnamed socket, and for other families.
std::string FormatAddress(std::string_view bytes);

// Whether a local address leaves its host or its port to the kernel.
bool IsWildcard(std::string_view address);

// Reads each table of /proc/PID/net once, so it is for one round of questions.
class SocketTables {
 public:
  // `task` is a folder of /proc, whose descriptor `fd` is the socket with this inode number.
  DescriptionPtr Find(const std::string& task, int fd, uint64_t inode);

 private:
  using Ends = std::pair<std::string, std::string>;
  using Table = absl::flat_hash_map<uint64_t, Ends>;

  static Table Read(const std::string& path, bool is_unix);

  std::map<std::pair<std::string, std::string>, Table> tables_;  // by namespace and name
};

}  // namespace tracerd::syscalls

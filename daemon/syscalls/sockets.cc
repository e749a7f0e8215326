#include "daemon/syscalls/sockets.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/xattr.h>

#include <array>
#include <fstream>
#include <vector>

#include "lib/base/bytes.h"
#include "lib/base/fd.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::syscalls {
namespace {

constexpr size_t kMaxTableRows = 200'000;

std::string HostAndPort(int family, const void* host, uint16_t port) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(family, host, text.data(), text.size());
  return family == AF_INET6 ? fmt::format("[{}]:{}", text.data(), port)
                            : fmt::format("{}:{}", text.data(), port);
}

// "0100007F:0050", where the host is 32-bit words as they lie in memory. Empty without a port.
std::string FromTable(std::string_view text) {
  constexpr size_t kWordDigits = 8;
  const size_t colon = text.find(':');
  if (colon != kWordDigits && colon != 4 * kWordDigits) return "";
  std::array<uint32_t, 4> words{};
  for (size_t i = 0; i < colon / kWordDigits; ++i) {
    words[i] = ParseInteger<uint32_t>(text.substr(i * kWordDigits, kWordDigits), 16).value_or(0);
  }
  const uint16_t port = ParseInteger<uint16_t>(text.substr(colon + 1), 16).value_or(0);
  return port == 0 ? "" : HostAndPort(colon == kWordDigits ? AF_INET : AF_INET6, &words, port);
}

std::string TableOf(std::string_view protocol) {
  if (protocol.starts_with("UNIX")) return "unix";
  if (protocol == "TCP") return "tcp";
  if (protocol == "TCPv6") return "tcp6";
  if (protocol == "UDP") return "udp";
  return protocol == "UDPv6" ? "udp6" : "";
}

}  // namespace

std::string ProtocolName(int family, int type, int protocol) {
  type &= ~(SOCK_CLOEXEC | SOCK_NONBLOCK);
  if (family == AF_UNIX) return type == SOCK_STREAM ? "UNIX-STREAM" : "UNIX";
  if (family == AF_NETLINK) return "NETLINK";
  if (family == AF_PACKET) return "PACKET";
  if (family != AF_INET && family != AF_INET6) return "socket";
  const std::string version = family == AF_INET6 ? "v6" : "";
  if (type == SOCK_STREAM && (protocol == 0 || protocol == IPPROTO_TCP)) return "TCP" + version;
  if (type == SOCK_DGRAM && (protocol == 0 || protocol == IPPROTO_UDP)) return "UDP" + version;
  return type == SOCK_RAW ? "RAW" + version : "socket";
}

std::string FormatAddress(std::string_view bytes) {
  ByteCursor cursor(bytes);
  const auto family = cursor.Read<sa_family_t>();
  if (family == AF_UNIX) {
    const std::string_view name = cursor.rest();
    if (name.starts_with('\0')) return "@" + std::string(name.substr(1));
    return std::string(UpToNul(name));
  }
  if (family != AF_INET && family != AF_INET6) return "";
  const uint16_t port = ntohs(cursor.Read<uint16_t>());
  if (family == AF_INET6) cursor.Take(sizeof(sockaddr_in6::sin6_flowinfo));
  const std::string_view host = cursor.Take(family == AF_INET ? sizeof(in_addr) : sizeof(in6_addr));
  return cursor.ok() ? HostAndPort(family, host.data(), port) : "";
}

bool IsWildcard(std::string_view address) {
  return address.starts_with("0.0.0.0:") || address.starts_with("[::]:") || address.ends_with(":0");
}

SocketTables::Table SocketTables::Read(const std::string& path, bool is_unix) {
  constexpr size_t kUnixInode = 6;
  constexpr size_t kInternetInode = 9;
  Table table;
  std::ifstream file(path);
  for (std::string line; table.size() < kMaxTableRows && std::getline(file, line);) {
    const std::vector<std::string_view> words = Split(line, ' ');
    const size_t column = is_unix ? kUnixInode : kInternetInode;
    const auto inode = column < words.size() ? ParseInteger<uint64_t>(words[column]) : std::nullopt;
    if (!inode) continue;
    if (!is_unix) {
      table[*inode] = {FromTable(words[1]), FromTable(words[2])};
    } else if (column + 1 < words.size()) {
      table[*inode] = {line.substr(words[column + 1].data() - line.data()), ""};
    }
  }
  return table;
}

DescriptionPtr SocketTables::Find(const std::string& task, int fd, uint64_t inode) {
  std::array<char, 64> buffer{};
  const std::string link = fmt::format("{}/fd/{}", task, fd);
  getxattr(link.c_str(), "system.sockprotoname", buffer.data(), buffer.size() - 1);
  const std::string protocol = buffer[0] != '\0' ? buffer.data() : "socket";
  const std::string name = TableOf(protocol);
  const absl::StatusOr<std::string> space = ReadLink(task + "/ns/net");
  if (name.empty() || !space.ok()) return DescribeSocket(protocol, "", "");

  const auto [table, fresh] = tables_.try_emplace({*space, name});
  if (fresh) table->second = Read(task + "/net/" + name, name == "unix");
  const auto row = table->second.find(inode);
  const Ends ends = row != table->second.end() ? row->second : Ends();
  return DescribeSocket(protocol, ends.first, ends.second);
}

}  // namespace tracerd::syscalls

#include "client/serve/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/utsname.h>

#include <cerrno>
#include <memory>

#include "absl/strings/ascii.h"
#include "client/tracectl/certificates.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::serve {
namespace {

// Returns 0 or an errno.
int Bind(const addrinfo& address, Listener& listener) {
  listener.socket.Reset(socket(address.ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int fd = listener.socket.get();
  const int on = 1;
  sockaddr_storage bound{};
  socklen_t size = sizeof bound;
  if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(fd, address.ai_addr, address.ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0 ||
      getsockname(fd, reinterpret_cast<sockaddr*>(&bound), &size) != 0) {
    return errno;
  }
  if (bound.ss_family == AF_INET) {
    const auto* four = reinterpret_cast<const sockaddr_in*>(&bound);
    listener.address.port = ntohs(four->sin_port);
    listener.is_loopback = ntohl(four->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
    listener.is_wildcard = four->sin_addr.s_addr == INADDR_ANY;
  } else {
    const auto* six = reinterpret_cast<const sockaddr_in6*>(&bound);
    listener.address.port = ntohs(six->sin6_port);
    listener.is_loopback = IN6_IS_ADDR_LOOPBACK(&six->sin6_addr);
    listener.is_wildcard = IN6_IS_ADDR_UNSPECIFIED(&six->sin6_addr);
  }
  return 0;
}

}  // namespace

std::string Authority::Text() const {
  const std::string name = host.find(':') == std::string::npos ? host : "[" + host + "]";
  return port ? name + ":" + std::to_string(*port) : name;
}

std::optional<Authority> ParseAuthority(std::string_view text) {
  Authority authority;
  if (const size_t colon = text.rfind(':'); colon != text.npos && !text.ends_with(']')) {
    authority.port = ParseInteger<uint16_t>(text.substr(colon + 1));
    if (!authority.port) return std::nullopt;
    text = text.substr(0, colon);
  }
  const bool bracketed = text.starts_with('[') && text.ends_with(']');
  authority.host = bracketed ? text.substr(1, text.size() - 2) : text;
  absl::AsciiStrToLower(&authority.host);
  const char* allowed =
      bracketed ? "0123456789abcdef:." : "0123456789abcdefghijklmnopqrstuvwxyz.-_";
  if (authority.host.empty() || authority.host.find_first_not_of(allowed) != std::string::npos ||
      (bracketed && !tracectl::IsIpAddress(authority.host))) {
    return std::nullopt;
  }
  return authority;
}

std::string HostName() {
  utsname names{};
  uname(&names);
  return absl::AsciiStrToLower(names.nodename);
}

absl::StatusOr<Listener> Listen(const Authority& address) {
  const std::string what = "cannot listen on " + address.Text();
  const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const std::string port = std::to_string(address.port.value_or(0));
  if (const int error = getaddrinfo(address.host.c_str(), port.c_str(), &wanted, &found)) {
    return InvalidArgument("BAD_ADDRESS", what + ": " + gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  int error = 0;
  for (const addrinfo* each = found; each != nullptr && error != EADDRINUSE; each = each->ai_next) {
    Listener listener{.address = address};
    error = Bind(*each, listener);
    if (error == 0) return listener;
  }
  const absl::Status status = ErrnoError(error, what);
  return Error(status.code(), ReasonOf(status),
               MessageOf(status) + "\n  name another address with --listen");
}

}  // namespace tracerd::serve

// One accepted socket, with or without TLS. It bounds the time and memory that a peer can take
// before it has shown a token, which cpp-httplib's own sockets do not.

#pragma once

#include <openssl/types.h>
#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "lib/base/fd.h"

namespace tracerd::serve {

// One thread at a time may read or write. Any thread may call PeerHasGone().
class Connection {
 public:
  static constexpr size_t kMostRequestBytes = 64 << 10;
  static constexpr std::chrono::seconds kRequestTime{10};
  static constexpr std::chrono::seconds kStallTime{60};  // for which a peer may read nothing

  // `socket` does not block, and `tls` may be null. Once `stopping`, every wait is cut short.
  Connection(UniqueFd socket, SSL_CTX* tls, const std::atomic<bool>& stopping);
  ~Connection();

  int fd() const { return socket_.get(); }

  // As read(2). It fails beyond kMostRequestBytes, and kRequestTime after the connection began.
  ssize_t Read(char* data, size_t size);
  // All of it. Every call after a failure fails.
  bool Write(std::string_view data);
  bool PeerHasGone() const;

 private:
  using Clock = std::chrono::steady_clock;

  // Repeats a read or a write until it has moved some bytes. Gives 0 if it never will.
  template <typename Attempt>
  size_t Transfer(short events, Clock::time_point deadline, Attempt attempt);
  bool Await(short events, Clock::time_point deadline);

  const UniqueFd socket_;
  const std::unique_ptr<SSL, void (*)(SSL*)> ssl_;
  const std::atomic<bool>& stopping_;
  const Clock::time_point request_deadline_ = Clock::now() + kRequestTime;
  std::optional<Clock::time_point> stop_deadline_;
  std::string received_;
  size_t consumed_ = 0;
  bool broken_ = false;
};

}  // namespace tracerd::serve

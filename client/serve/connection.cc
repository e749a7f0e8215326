#include "client/serve/connection.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace tracerd::serve {
namespace {

constexpr int kStopCheckMs = 200;
constexpr std::chrono::seconds kLastWords(1);

using Block = std::array<char, 4096>;

}  // namespace

Connection::Connection(UniqueFd socket, SSL_CTX* tls, const std::atomic<bool>& stopping)
    : socket_(std::move(socket)),
      ssl_(tls != nullptr ? SSL_new(tls) : nullptr, SSL_free),
      stopping_(stopping) {
  if (tls == nullptr) return;
  broken_ = !ssl_ || SSL_set_fd(ssl_.get(), fd()) != 1;
  // The first read then does the handshake.
  if (!broken_) SSL_set_accept_state(ssl_.get());
}

Connection::~Connection() {
  if (broken_) return;
  if (ssl_) SSL_shutdown(ssl_.get());
  // Closing with input unread would reset the connection, and the peer could lose the response.
  shutdown(fd(), SHUT_WR);
  const auto deadline = Clock::now() + kLastWords;
  for (Block unwanted;
       Await(POLLIN, deadline) && read(fd(), unwanted.data(), unwanted.size()) > 0;) {
  }
}

bool Connection::Await(short events, Clock::time_point deadline) {
  for (pollfd watched{fd(), events};;) {
    if (stopping_ && !stop_deadline_) stop_deadline_ = Clock::now() + kLastWords;
    if (Clock::now() >= std::min(deadline, stop_deadline_.value_or(deadline))) return false;
    if (poll(&watched, 1, kStopCheckMs) > 0) return true;
  }
}

template <typename Attempt>
size_t Connection::Transfer(short events, Clock::time_point deadline, Attempt attempt) {
  while (!broken_) {
    if (ssl_) ERR_clear_error();
    const ssize_t moved = attempt();
    if (moved > 0) return moved;
    bool may_go_on = moved < 0 && (errno == EAGAIN || errno == EINTR);
    if (ssl_) {
      const int error = SSL_get_error(ssl_.get(), static_cast<int>(moved));
      may_go_on = error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE;
      events = error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
    }
    broken_ = !may_go_on || !Await(events, deadline);
  }
  return 0;
}

ssize_t Connection::Read(char* data, size_t size) {
  if (consumed_ == received_.size()) {
    if (received_.size() >= kMostRequestBytes) return -1;
    Block block;
    const size_t count = Transfer(POLLIN, request_deadline_, [&]() -> ssize_t {
      return ssl_ ? SSL_read(ssl_.get(), block.data(), block.size())
                  : read(fd(), block.data(), block.size());
    });
    if (count == 0) return -1;
    received_.append(block.data(), count);
  }
  const size_t count = received_.copy(data, size, consumed_);
  consumed_ += count;
  return static_cast<ssize_t>(count);
}

bool Connection::Write(std::string_view data) {
  while (!data.empty() && !broken_) {
    const int size = static_cast<int>(std::min<size_t>(data.size(), 1 << 20));
    data.remove_prefix(Transfer(POLLOUT, Clock::now() + kStallTime, [&]() -> ssize_t {
      return ssl_ ? SSL_write(ssl_.get(), data.data(), size)
                  : send(fd(), data.data(), size, MSG_NOSIGNAL);
    }));
  }
  return !broken_;
}

bool Connection::PeerHasGone() const {
  pollfd watched{fd(), POLLRDHUP};
  return poll(&watched, 1, 0) > 0;
}

}  // namespace tracerd::serve

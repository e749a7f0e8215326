#include "client/serve/http_server.h"

#include <httplib.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <future>
#include <list>
#include <system_error>
#include <thread>

#include "absl/strings/ascii.h"
#include "client/serve/connection.h"

namespace tracerd::serve {
namespace {

// Further ones wait in the listening socket's queue.
constexpr size_t kMostConnections = 256;
constexpr std::chrono::milliseconds kStopCheckPeriod(200);
constexpr std::chrono::milliseconds kPauseWhenFull(20);

class ConnectionStream : public httplib::Stream {
 public:
  explicit ConnectionStream(Connection& connection) : connection_(connection) {}

  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  ssize_t read(char* data, size_t size) override { return connection_.Read(data, size); }
  ssize_t write(const char* data, size_t size) override {
    return connection_.Write({data, size}) ? static_cast<ssize_t>(size) : -1;
  }
  void get_remote_ip_and_port(std::string&, int&) const override {}
  void get_local_ip_and_port(std::string&, int&) const override {}
  socket_t socket() const override { return connection_.fd(); }

 private:
  Connection& connection_;
};

// The library's own reading of a query loses a value's '=' and drops repeats.
Request FromLibrary(const httplib::Request& given) {
  Request request{.method = given.method, .path = given.path};
  if (const size_t mark = given.target.find('?'); mark != std::string::npos) {
    request.parameters = ParseQuery(std::string_view(given.target).substr(mark + 1));
  }
  for (const auto& [name, value] : given.headers) {
    request.headers.emplace_back(absl::AsciiStrToLower(name), value);
  }
  return request;
}

void ToLibrary(Response response, httplib::Response& out) {
  out.status = response.status;
  for (const auto& [name, value] : response.headers) out.set_header(name, value);
  if (!response.stream) {
    if (!response.content_type.empty()) out.set_header("Content-Type", response.content_type);
    out.body = std::move(response.body);
    return;
  }
  const auto provide = [stream = std::move(response.stream)](size_t, httplib::DataSink& sink) {
    // An empty chunk would end the body.
    stream([&](std::string_view data) {
      return data.empty() || sink.write(data.data(), data.size());
    });
    sink.done();
    return true;
  };
  out.set_chunked_content_provider(response.content_type, provide);
}

// Reads one request, and answers it.
class Exchange : httplib::Server {
 public:
  Exchange(Connection& connection, const serve::Handler& handler, const std::atomic<bool>& stopping)
      : connection_(connection) {
    // The library stops a chunked body once it sees no socket here. It never closes this one.
    svr_sock_ = connection.fd();
    set_pre_routing_handler([&](const httplib::Request& given, httplib::Response& out) {
      Request request = FromLibrary(given);
      request.cancelled = [&] { return stopping || connection.PeerHasGone(); };
      Response response = handler(request);
      const bool gzip = response.compress &&
                        given.get_header_value("Accept-Encoding").find("gzip") != std::string::npos;
      // The library would choose Brotli at its slowest, and would compress streams.
      parsed_->headers.erase("Accept-Encoding");
      if (gzip) parsed_->set_header("Accept-Encoding", "gzip");
      ToLibrary(std::move(response), out);
      return HandlerResponse::Handled;
    });
  }

  void Run() {
    ConnectionStream stream(connection_);
    bool closed = false;
    process_request(stream, true, closed, [this](httplib::Request& request) {
      parsed_ = &request;
      // Each range would be another copy of the body.
      request.ranges.clear();
    });
  }

 private:
  Connection& connection_;
  httplib::Request* parsed_ = nullptr;
};

// A stream to a laptop that was shut must not keep its probes armed.
void Tune(int socket) {
  constexpr int kOn = 1, kIdleSeconds = 20, kGiveUpMs = 60'000;
  setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &kOn, sizeof(int));
  setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &kOn, sizeof(int));
  setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &kIdleSeconds, sizeof(int));
  setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &kIdleSeconds, sizeof(int));
  setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &kGiveUpMs, sizeof(int));
}

}  // namespace

void ServeHttp(const Listener& listener, const std::optional<ServerTls>& tls,
               const Handler& handler, const std::atomic<bool>& stopping) {
  const auto serve = [&](UniqueFd socket) {
    Tune(socket.get());
    Connection connection(std::move(socket), tls ? tls->context() : nullptr, stopping);
    Exchange(connection, handler, stopping).Run();
  };
  // Destroying one waits for its thread.
  std::list<std::future<void>> connections;
  while (!stopping) {
    connections.remove_if([](const std::future<void>& connection) {
      return connection.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    pollfd waiting{listener.socket.get(), POLLIN};
    if (poll(&waiting, 1, kStopCheckPeriod.count()) <= 0) continue;
    UniqueFd socket(connections.size() < kMostConnections
                        ? accept4(waiting.fd, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)
                        : -1);
    if (!socket.valid()) {
      std::this_thread::sleep_for(kPauseWhenFull);
      continue;
    }
    try {
      connections.push_back(std::async(std::launch::async, serve, std::move(socket)));
    } catch (const std::system_error&) {
      // There is no room for a thread, so the peer sees its connection closed.
      std::this_thread::sleep_for(kPauseWhenFull);
    }
  }
}

}  // namespace tracerd::serve

// One request to an OpenTelemetry collector, by OTLP over HTTP.

#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "client/serve/http.h"
#include "client/serve/listener.h"

namespace httplib {
class ClientImpl;
}  // namespace httplib

namespace tracerd::serve {

struct Endpoint {
  bool tls = false;
  Authority authority;
  std::string prefix;  // of the paths, without a last '/'
  Pairs headers;
  std::string ca_file;  // by default the system's
  Pairs resource;       // attributes for all that is sent
};

// Reads the URL, and OpenTelemetry's variables of the environment for the rest.
absl::StatusOr<Endpoint> ReadEndpoint(std::string_view url);

struct Delivery {
  absl::Status status;
  bool may_retry = false;
  std::chrono::seconds retry_after{};  // if the collector has named a time
  uint64_t rejected = 0;               // items of a request that it accepted in part
};

// It keeps its connection between requests. One thread posts, and any may interrupt.
class Collector {
 public:
  // `signal` is "logs" or "metrics".
  Collector(const Endpoint& endpoint, const std::string& signal);
  ~Collector();

  Delivery Post(const std::string& request);
  // Makes the request in progress fail.
  void Interrupt();

 private:
  const Pairs headers_;
  const std::string path_;
  const std::string url_;
  std::unique_ptr<httplib::ClientImpl> http_;
};

}  // namespace tracerd::serve

// Requests and responses, as the routes see them.

#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/tracectl/output/json.h"
#include "lib/base/status.h"

namespace tracerd::serve {

using Pairs = std::vector<std::pair<std::string, std::string>>;

struct Request {
  std::string method;
  std::string path;
  Pairs parameters;  // of the query, decoded
  Pairs headers;     // with names in lower case
  // Whether the peer has gone or the server is stopping. Any thread may ask, until the response has
  // been sent.
  std::function<bool()> cancelled;
};

// Sends more of a body. Gives false once the peer takes no more.
using Send = std::function<bool(std::string_view)>;

struct Response {
  int status = 200;
  std::string content_type;
  std::string body;
  Pairs headers;
  bool compress = false;                    // if the peer accepts gzip
  std::function<void(const Send&)> stream;  // makes the body instead, for as long as it takes
};

// The first value with that name.
std::optional<std::string_view> Find(const Pairs& pairs, std::string_view name);

// Undoes %XX. A '%' that begins no such escape stays.
std::string PercentDecoded(std::string_view text);

// Reads "a=1&b=x+y&c".
Pairs ParseQuery(std::string_view query);

tracectl::JsonObject ErrorRecord(const absl::Status& error);

Response JsonResponse(std::string json);
Response ErrorResponse(int status, std::string_view reason, std::string_view message);
// With the HTTP status that fits its code.
Response ErrorResponse(const absl::Status& error);

// Bounds how many requests of one kind are served at once. It must outlive its slots.
class Slots {
 public:
  using Slot = std::shared_ptr<void>;

  // `what` is such as "streams".
  Slots(int limit, std::string what) : limit_(limit), what_(std::move(what)) {}

  absl::StatusOr<Slot> Take();
  int taken() const { return taken_; }

 private:
  const int limit_;
  const std::string what_;
  std::atomic<int> taken_ = 0;
};

}  // namespace tracerd::serve

// Serves HTTP/1.1 with cpp-httplib: one thread and one request for each connection. A request's
// body is never read.

#pragma once

#include <atomic>
#include <functional>
#include <optional>

#include "client/serve/http.h"
#include "client/serve/listener.h"
#include "client/serve/server_tls.h"

namespace tracerd::serve {

// Is called on many threads at once.
using Handler = std::function<Response(const Request&)>;

// Returns after `stopping` is set, once every connection has ended.
void ServeHttp(const Listener& listener, const std::optional<ServerTls>& tls,
               const Handler& handler, const std::atomic<bool>& stopping);

}  // namespace tracerd::serve

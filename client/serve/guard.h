// Decides whether a request may be served: by its Host, its Origin and its token.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/serve/http.h"
#include "client/serve/listener.h"
#include "client/serve/server_tls.h"

namespace tracerd::serve {

// "https://example.com:8443", in the form in which a browser sends it.
absl::StatusOr<std::string> ParseOrigin(std::string_view text);

class Guard {
 public:
  struct Rules {
    std::string token;
    Authority address;
    std::optional<ServerTls> tls;
    std::vector<std::string> host_globs;  // further names of this server
    std::vector<std::string> origins;     // other sites whose pages may call it
  };

  explicit Guard(Rules rules);

  // Refuses what a page of another site has made a browser send, directly or through a name that
  // its owner has pointed at this machine.
  absl::Status CheckSource(const Request& request) const;

  // Its Origin, if that is another site's and is allowed.
  std::optional<std::string> AllowedOrigin(const Request& request) const;

  bool HasToken(const Request& request) const;

  // A browser cannot add a header when it loads a page, so a cookie opens the page's files. It
  // opens nothing else, because browsers also send it to every other port of the machine.
  bool HasCookie(const Request& request) const;
  // The value of Set-Cookie.
  std::string NewCookie() const;

 private:
  bool IsOwnName(const std::string& host) const;

  const Rules rules_;
  const std::string cookie_;  // NAME=VALUE
};

}  // namespace tracerd::serve

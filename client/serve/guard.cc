#include "client/serve/guard.h"

#include <fmt/format.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "client/serve/token.h"
#include "client/tracectl/certificates.h"
#include "lib/base/text.h"

namespace tracerd::serve {
namespace {

std::string Lower(std::string_view text) { return absl::AsciiStrToLower(std::string(text)); }

absl::Status Forbidden(std::string_view reason, const std::string& message) {
  return Error(absl::StatusCode::kPermissionDenied, reason, message);
}

}  // namespace

absl::StatusOr<std::string> ParseOrigin(std::string_view text) {
  const std::string_view bare = text.ends_with('/') ? text.substr(0, text.size() - 1) : text;
  for (const auto& [scheme, usual_port] : {std::pair{"http://", 80}, {"https://", 443}}) {
    if (!bare.starts_with(scheme)) continue;
    std::optional<Authority> authority = ParseAuthority(bare.substr(bare.find("//") + 2));
    if (!authority) break;
    if (authority->port == usual_port) authority->port.reset();
    return scheme + authority->Text();
  }
  return InvalidArgument("USAGE",
                         Quoted(text) + " is not an origin such as https://grafana.example.com");
}

Guard::Guard(Rules rules)
    : rules_(std::move(rules)),
      cookie_(fmt::format("tracerd_page_{}={}", rules_.address.port.value_or(0),
                          DerivedSecret(rules_.token, "page"))) {}

// Nobody else can point an address, or `localhost`, at this machine. The port is not checked, since
// a tunnel changes it.
bool Guard::IsOwnName(const std::string& host) const {
  const auto matches = [&](const std::string& glob) { return GlobMatch(Lower(glob), host); };
  return tracectl::IsIpAddress(host) || host == "localhost" || host == rules_.address.host ||
         host == HostName() || (rules_.tls && rules_.tls->IsValidFor(host)) ||
         std::ranges::any_of(rules_.host_globs, matches);
}

absl::Status Guard::CheckSource(const Request& request) const {
  const std::string host = Lower(Find(request.headers, "host").value_or(""));
  const std::optional<Authority> authority = ParseAuthority(host);
  if (!authority || !IsOwnName(authority->host)) {
    return Forbidden("BAD_HOST", "the Host " + Quoted(host) +
                                     " is not a name of this server\n  if it should be, start "
                                     "tracectl serve with --allow-host NAME");
  }
  const auto origin = Find(request.headers, "origin");
  // A proxy in front may have taken TLS off.
  if (!origin || Lower(*origin) == "https://" + host ||
      (!rules_.tls && Lower(*origin) == "http://" + host) || AllowedOrigin(request)) {
    return absl::OkStatus();
  }
  return Forbidden("BAD_ORIGIN", "a page from " + Quoted(*origin) +
                                     " may not call this server\n  if it should, start tracectl "
                                     "serve with --allow-origin ORIGIN");
}

std::optional<std::string> Guard::AllowedOrigin(const Request& request) const {
  const auto found =
      std::ranges::find(rules_.origins, Find(request.headers, "origin").value_or(""));
  return found != rules_.origins.end() ? std::optional(*found) : std::nullopt;
}

bool Guard::HasToken(const Request& request) const {
  constexpr std::string_view kScheme = "bearer ";
  const std::string_view header = Find(request.headers, "authorization").value_or("");
  if (Lower(header).starts_with(kScheme)) {
    return IsSameSecret(Trim(header.substr(kScheme.size())), rules_.token);
  }
  // A token has no space, so one stands for a '+' that was not escaped.
  std::string parameter(Find(request.parameters, "token").value_or(""));
  std::ranges::replace(parameter, ' ', '+');
  return IsSameSecret(parameter, rules_.token);
}

bool Guard::HasCookie(const Request& request) const {
  return std::ranges::any_of(
      Split(Find(request.headers, "cookie").value_or(""), ';'),
      [&](std::string_view each) { return IsSameSecret(Trim(each), cookie_); });
}

std::string Guard::NewCookie() const {
  return cookie_ + "; Path=/; Max-Age=2592000; HttpOnly; SameSite=Lax" +
         (rules_.tls ? "; Secure" : "");
}

}  // namespace tracerd::serve

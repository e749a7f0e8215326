#include "client/serve/site.h"

#include <algorithm>

#include "client/serve/listings.h"
#include "client/serve/prometheus.h"
#include "client/serve/scrape.h"
#include "client/serve/streams.h"
#include "client/web/assets.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::serve {
namespace {

constexpr char kPolicyHeader[] = "Content-Security-Policy";
constexpr char kPolicy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src "
    "'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
// That page has its style within it, since its reader may not load a file yet.
constexpr char kSignInPolicy[] =
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; base-uri "
    "'none'; frame-ancestors 'none'";

Response NoToken() {
  Response response = ErrorResponse(
      401, "NO_TOKEN",
      "the token is missing or wrong\n  open the link that tracectl serve printed, or send the "
      "token of its --token-file as 'Authorization: Bearer TOKEN'");
  response.headers = {{"WWW-Authenticate", "Bearer"}};
  return response;
}

Response NoSuchPath(const Request& request, const std::string& hint = "") {
  return ErrorResponse(404, "UNKNOWN_PATH", "there is nothing at " + Quoted(request.path) + hint);
}

Response WrongMethod(const Request& request, const std::string& allowed) {
  Response response = ErrorResponse(
      405, "BAD_METHOD", Quoted(request.path) + " takes " + allowed + ", not " + request.method);
  response.headers = {{"Allow", allowed}};
  return response;
}

bool Reads(const Request& request) { return request.method == "GET" || request.method == "HEAD"; }

// Prometheus says how long it waits. Half of a short wait would call a daemon down that could still
// answer in time, so only a longer one counts.
absl::StatusOr<std::chrono::milliseconds> ScrapeTimeout(const Request& request) {
  const auto seconds = Find(request.headers, "x-prometheus-scrape-timeout-seconds");
  if (!seconds) return kUsualScrapeTimeout;
  const absl::StatusOr<uint64_t> ns = ParseDurationNs(*seconds);
  RETURN_IF_ERROR(WithContext(ns.status(), "X-Prometheus-Scrape-Timeout-Seconds"));
  return std::clamp<std::chrono::milliseconds>(std::chrono::milliseconds(*ns / kNsPerMs),
                                               kUsualScrapeTimeout, std::chrono::minutes(10));
}

Response Unwrap(absl::StatusOr<Response> response) {
  return response.ok() ? *std::move(response) : ErrorResponse(response.status());
}

const web::Asset* FindAsset(std::string_view path) {
  const std::span<const web::Asset> assets = web::Assets();
  const auto found = std::ranges::find(assets, path, &web::Asset::path);
  return found != assets.end() ? &*found : nullptr;
}

}  // namespace

Site::Site(Settings settings, Guard guard, const Daemons& daemons)
    : settings_(std::move(settings)),
      guard_(std::move(guard)),
      context_{daemons, settings_.allow_probes, streams_},
      routes_(ListingRoutes()) {
  for (const Route& route : StreamRoutes()) routes_.push_back(route);
}

Response Site::Answer(const Request& request) {
  Response response = Dispatch(request);
  Pairs& headers = response.headers;
  if (!Find(headers, kPolicyHeader)) headers.emplace_back(kPolicyHeader, kPolicy);
  headers.emplace_back("X-Content-Type-Options", "nosniff");
  headers.emplace_back("Cache-Control", "no-store");
  // A URL may hold the token. With no-referrer, the page's own POSTs could have a null Origin.
  headers.emplace_back("Referrer-Policy", "same-origin");
  headers.emplace_back("Cross-Origin-Resource-Policy", "same-origin");
  if (const auto origin = guard_.AllowedOrigin(request)) {
    headers.emplace_back("Access-Control-Allow-Origin", *origin);
  }
  return response;
}

Response Site::Dispatch(const Request& request) {
  if (const absl::Status status = guard_.CheckSource(request); !status.ok()) {
    return ErrorResponse(status);
  }
  if (request.method == "OPTIONS" && guard_.AllowedOrigin(request)) {
    return {.status = 204,
            .headers = {{"Access-Control-Allow-Methods", "GET, POST, DELETE"},
                        {"Access-Control-Allow-Headers", "Authorization"}}};
  }
  if (request.path == "/metrics") return Unwrap(Metrics(request));
  if (settings_.metrics_only) return NoSuchPath(request, "\n  this server has only /metrics");
  return request.path.starts_with("/api/") ? Api(request) : Page(request);
}

absl::StatusOr<Response> Site::Metrics(const Request& request) {
  if (!settings_.public_metrics && !guard_.HasToken(request)) return NoToken();
  if (!Reads(request)) return WrongMethod(request, "GET, HEAD");
  ASSIGN_OR_RETURN(const Hosts hosts, ReadParameters(context_, request, {}));
  ASSIGN_OR_RETURN(const std::chrono::milliseconds timeout, ScrapeTimeout(request));
  ASSIGN_OR_RETURN(const Slots::Slot slot, scrapes_.Take());
  Families families = Scrape(context_.daemons, hosts, request.cancelled, timeout);
  settings_.add_own_metrics(families);
  return Response{.content_type = "text/plain; version=0.0.4; charset=utf-8",
                  .body = PrometheusText(families),
                  .compress = true};
}

Response Site::Api(const Request& request) {
  if (!guard_.HasToken(request)) return NoToken();
  if (request.path == "/api/info") {
    if (request.method != "GET") return WrongMethod(request, "GET");
    return JsonResponse(tracectl::JsonObject("info")
                            .Add("version", TRACERD_VERSION)
                            .Add("allow_probes", settings_.allow_probes)
                            .Add("hosts", context_.daemons.invocation().hosts)
                            .Add("defaults", settings_.page_defaults)
                            .Text());
  }
  std::vector<std::string> methods, paths;
  for (const Route& route : routes_) {
    if (route.method == "GET") paths.emplace_back(route.path);
    if (route.path != request.path) continue;
    if (route.method == request.method) return Unwrap(route.answer(context_, request));
    methods.emplace_back(route.method);
  }
  return methods.empty() ? NoSuchPath(request, DidYouMean(request.path, paths))
                         : WrongMethod(request, Join(methods, ", "));
}

Response Site::Page(const Request& request) const {
  const bool has_token = guard_.HasToken(request);
  if (!has_token && !guard_.HasCookie(request)) {
    Response response = NoToken();
    if (const web::Asset* form = FindAsset("/sign-in.html"); form && request.path == "/") {
      response.content_type = form->content_type;
      response.body = form->body;
      response.headers.emplace_back(kPolicyHeader, kSignInPolicy);
    }
    return response;
  }
  const web::Asset* asset = FindAsset(request.path);
  if (asset == nullptr) return NoSuchPath(request);
  if (!Reads(request)) return WrongMethod(request, "GET, HEAD");
  Response response{.content_type = std::string(asset->content_type),
                    .body = std::string(asset->body)};
  if (has_token) response.headers = {{"Set-Cookie", guard_.NewCookie()}};
  return response;
}

}  // namespace tracerd::serve

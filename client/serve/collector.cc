#include "client/serve/collector.h"

#include <fmt/format.h>
#include <google/protobuf/unknown_field_set.h>
#include <httplib.h>

#include <algorithm>
#include <cstdlib>

#include "lib/base/fd.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::serve {
namespace {

using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;

constexpr std::chrono::seconds kConnectTime(3);
constexpr std::chrono::seconds kAnswerTime(10);
constexpr size_t kLongestAnswer = 64 << 10;
constexpr size_t kLongestQuote = 300;

std::string Variable(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

// "key=value,key=value", with %XX escapes. An error shows no value, which may be a secret.
absl::StatusOr<Pairs> ReadPairs(const char* variable) {
  const std::string list = Variable(variable);
  Pairs pairs;
  for (const std::string_view part : Split(list, ',')) {
    const size_t mark = part.find('=');
    const std::string key(Trim(part.substr(0, mark)));
    const std::string value = PercentDecoded(Trim(part.substr(mark + 1)));
    if (mark == std::string_view::npos || key.empty() || Printable(key + value) != key + value) {
      return InvalidArgument("USAGE", fmt::format("part {} of ${} is not KEY=VALUE in plain text",
                                                  pairs.size() + 1, variable));
    }
    pairs.emplace_back(key, value);
  }
  return pairs;
}

// One field of a message. It is zero and empty if the bytes are not such a message.
struct FieldValue {
  uint64_t number = 0;
  std::string bytes;
};

FieldValue FieldOf(const std::string& message, int number) {
  UnknownFieldSet fields;
  FieldValue value;
  if (!fields.ParseFromString(message)) return value;
  for (int i = 0; i < fields.field_count(); ++i) {
    const UnknownField& field = fields.field(i);
    if (field.number() != number) continue;
    if (field.type() == UnknownField::TYPE_VARINT) value.number = field.varint();
    if (field.type() == UnknownField::TYPE_LENGTH_DELIMITED) value.bytes = field.length_delimited();
  }
  return value;
}

// Both google.rpc.Status and a partial success have their text in field 2.
std::string Explanation(const std::string& message) {
  const std::string text = FieldOf(message, 2).bytes;
  return text.empty() ? "" : ": " + Printable(text.substr(0, kLongestQuote));
}

std::string Cause(httplib::Error error) {
  switch (error) {
    case httplib::Error::Connection:
    case httplib::Error::ConnectionTimeout:
      return "no connection can be made";
    case httplib::Error::SSLConnection:
      return "the TLS handshake fails";
    case httplib::Error::SSLLoadingCerts:
    case httplib::Error::SSLServerVerification:
      return "its certificate is not trusted\n  $OTEL_EXPORTER_OTLP_CERTIFICATE can name its CA";
    default:
      return "it gives no answer in HTTP/1.1\n  OTLP over HTTP is usually on port 4318";
  }
}

}  // namespace

absl::StatusOr<Endpoint> ReadEndpoint(std::string_view url) {
  Endpoint endpoint{.tls = url.starts_with("https://")};
  const bool has_scheme = endpoint.tls || url.starts_with("http://");
  const std::string_view rest = has_scheme ? url.substr(url.find("//") + 2) : "";
  const size_t slash = std::min(rest.find('/'), rest.size());
  const std::optional<Authority> authority = ParseAuthority(rest.substr(0, slash));
  if (!authority || rest.find_first_of("?# ") != std::string_view::npos || Printable(url) != url) {
    return InvalidArgument("BAD_ADDRESS",
                           Quoted(url) + " is not a URL such as http://collector:4318");
  }
  endpoint.authority = *authority;
  for (const auto step : Split(rest.substr(slash), '/')) endpoint.prefix += "/" + std::string(step);
  if (endpoint.prefix.ends_with("/v1/logs") || endpoint.prefix.ends_with("/v1/metrics")) {
    return InvalidArgument("BAD_ADDRESS", Quoted(url) +
                                              " names one kind of data\n  leave out /v1/logs or "
                                              "/v1/metrics, which are added");
  }
  ASSIGN_OR_RETURN(endpoint.headers, ReadPairs("OTEL_EXPORTER_OTLP_HEADERS"));
  ASSIGN_OR_RETURN(endpoint.resource, ReadPairs("OTEL_RESOURCE_ATTRIBUTES"));
  endpoint.ca_file = Variable("OTEL_EXPORTER_OTLP_CERTIFICATE");
  if (!endpoint.ca_file.empty()) RETURN_IF_ERROR(OpenFile(endpoint.ca_file, O_RDONLY).status());
  return endpoint;
}

Collector::Collector(const Endpoint& endpoint, const std::string& signal)
    : headers_(endpoint.headers),
      path_(endpoint.prefix + "/v1/" + signal),
      url_((endpoint.tls ? "https://" : "http://") + endpoint.authority.Text() + path_) {
  const std::string& host = endpoint.authority.host;
  const int port = endpoint.authority.port.value_or(endpoint.tls ? 443 : 80);
  if (endpoint.tls) {
    http_ = std::make_unique<httplib::SSLClient>(host, port);
    http_->enable_server_certificate_verification(true);
    if (!endpoint.ca_file.empty()) http_->set_ca_cert_path(endpoint.ca_file);
  } else {
    http_ = std::make_unique<httplib::ClientImpl>(host, port);
  }
  // The library would write an IPv6 address without its brackets.
  http_->set_default_headers({{"Host", endpoint.authority.Text()}});
  http_->set_connection_timeout(kConnectTime);
  http_->set_read_timeout(kAnswerTime);
  http_->set_write_timeout(kAnswerTime);
  http_->set_keep_alive(true);
  http_->set_tcp_nodelay(true);
  http_->set_url_encode(false);
}

Collector::~Collector() = default;

Delivery Collector::Post(const std::string& request) {
  httplib::Request post;
  post.method = "POST";
  post.path = path_;
  post.headers = {headers_.begin(), headers_.end()};
  post.set_header("Content-Type", "application/x-protobuf");
  post.set_header("User-Agent", "tracectl/" TRACERD_VERSION);
  post.body = request;
  std::string answer;
  post.content_receiver = [&](const char* data, size_t size, uint64_t, uint64_t) {
    answer.append(data, size);
    return answer.size() <= kLongestAnswer;
  };
  httplib::Response response;
  httplib::Error error = httplib::Error::Success;
  if (!http_->send(post, response, error)) {
    return {Error(absl::StatusCode::kUnavailable, "NO_COLLECTOR", url_ + ": " + Cause(error)),
            true};
  }
  const int code = response.status;
  if (code >= 200 && code < 300) {
    const std::string partial = FieldOf(answer, 1).bytes;
    const uint64_t rejected = FieldOf(partial, 1).number;
    if (rejected == 0) return {};
    return {.status =
                InvalidArgument("PARTLY_REJECTED", url_ + " rejects a part" + Explanation(partial)),
            .rejected = rejected};
  }
  const auto after = ParseInteger<uint16_t>(response.get_header_value("Retry-After"));
  return {Error(absl::StatusCode::kUnavailable, fmt::format("HTTP_{}", code),
                fmt::format("{} answers with the status {}{}", url_, code, Explanation(answer))),
          code == 429 || code == 502 || code == 503 || code == 504,
          std::chrono::seconds(after.value_or(0))};
}

void Collector::Interrupt() { http_->stop(); }

}  // namespace tracerd::serve

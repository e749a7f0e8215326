#include "client/serve/http.h"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::serve {
namespace {

int HttpStatus(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kOutOfRange:
      return 400;
    case absl::StatusCode::kPermissionDenied:
      return 403;
    case absl::StatusCode::kNotFound:
      return 404;
    case absl::StatusCode::kAlreadyExists:
    case absl::StatusCode::kFailedPrecondition:
    case absl::StatusCode::kAborted:
      return 409;
    case absl::StatusCode::kResourceExhausted:
      return 429;
    case absl::StatusCode::kUnimplemented:
      return 501;
    // It is our certificate that a daemon has refused. 401 would blame the caller's token.
    case absl::StatusCode::kUnauthenticated:
      return 502;
    case absl::StatusCode::kUnavailable:
    case absl::StatusCode::kCancelled:
      return 503;
    case absl::StatusCode::kDeadlineExceeded:
      return 504;
    default:
      return 500;
  }
}

}  // namespace

std::optional<std::string_view> Find(const Pairs& pairs, std::string_view name) {
  for (const auto& [key, value] : pairs) {
    if (key == name) return value;
  }
  return std::nullopt;
}

std::string PercentDecoded(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool may_escape = text[i] == '%' && i + 2 < text.size();
    const auto byte = may_escape ? ParseInteger<uint8_t>(text.substr(i + 1, 2), 16) : std::nullopt;
    decoded += byte ? static_cast<char>(*byte) : text[i];
    if (byte) i += 2;
  }
  return decoded;
}

Pairs ParseQuery(std::string_view query) {
  std::string spaced(query);
  std::ranges::replace(spaced, '+', ' ');
  Pairs pairs;
  for (const std::string_view part : Split(spaced, '&')) {
    const size_t mark = part.find('=');
    pairs.emplace_back(PercentDecoded(part.substr(0, mark)),
                       mark == std::string_view::npos ? "" : PercentDecoded(part.substr(mark + 1)));
  }
  return pairs;
}

tracectl::JsonObject ErrorRecord(const absl::Status& error) {
  return tracectl::JsonObject("error")
      .Add("reason", ReasonOf(error))
      .Add("message", MessageOf(error));
}

Response JsonResponse(std::string json) {
  return {.content_type = "application/json", .body = std::move(json) + "\n"};
}

Response ErrorResponse(int status, std::string_view reason, std::string_view message) {
  Response response = ErrorResponse(InvalidArgument(reason, message));
  response.status = status;
  return response;
}

Response ErrorResponse(const absl::Status& error) {
  Response response = JsonResponse(ErrorRecord(error).Text());
  response.status = HttpStatus(error.code());
  return response;
}

absl::StatusOr<Slots::Slot> Slots::Take() {
  const bool has_room = ++taken_ <= limit_;
  Slot slot(this, [this](void*) { --taken_; });
  if (has_room) return slot;
  return LimitExceeded(
      fmt::format("tracectl serve has its limit of {} {} at once\n  try again when one has ended",
                  limit_, what_));
}

}  // namespace tracerd::serve

#include "lib/base/status.h"

#include <cerrno>
#include <system_error>

#include "absl/strings/cord.h"

namespace tracerd {
namespace {

constexpr char kReasonKey[] = "tracerd/reason";

}  // namespace

absl::Status Error(absl::StatusCode code, std::string_view reason, std::string_view message) {
  absl::Status status(code, std::string(message));
  status.SetPayload(kReasonKey, absl::Cord(std::string(reason)));
  return status;
}

absl::Status InvalidArgument(std::string_view reason, std::string_view message) {
  return Error(absl::StatusCode::kInvalidArgument, reason, message);
}

absl::Status NotFound(std::string_view reason, std::string_view message) {
  return Error(absl::StatusCode::kNotFound, reason, message);
}

absl::Status FailedPrecondition(std::string_view reason, std::string_view message) {
  return Error(absl::StatusCode::kFailedPrecondition, reason, message);
}

absl::Status LimitExceeded(std::string_view message) {
  return Error(absl::StatusCode::kResourceExhausted, "LIMIT_EXCEEDED", message);
}

absl::Status ErrnoError(int error, std::string_view what) {
  const std::string message = std::string(what) + ": " + std::generic_category().message(error);
  switch (error) {
    case EACCES:
    case EPERM:
      return Error(absl::StatusCode::kPermissionDenied, "MISSING_PRIVILEGE", message);
    case ENOENT:
    case ENOTDIR:
      return NotFound("FILE_NOT_FOUND", message);
    case ESRCH:
      return NotFound("NO_SUCH_PROCESS", message);
    default:
      return Error(absl::ErrnoToStatusCode(error), "SYSTEM_ERROR", message);
  }
}

std::string ReasonOf(const absl::Status& status) {
  const auto reason = status.GetPayload(kReasonKey);
  return reason ? std::string(*reason) : absl::StatusCodeToString(status.code());
}

std::string MessageOf(const absl::Status& status) { return std::string(status.message()); }

absl::Status WithContext(const absl::Status& status, std::string_view context) {
  if (status.ok()) return status;
  return Error(status.code(), ReasonOf(status), std::string(context) + ": " + MessageOf(status));
}

}  // namespace tracerd

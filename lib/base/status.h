// Errors with a stable reason, and macros that pass them up.

#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace tracerd {

// `reason` is a stable UPPER_CASE word for programs. `message` names the thing, the cause and the
// next step; its further lines are indented by two spaces.
absl::Status Error(absl::StatusCode code, std::string_view reason, std::string_view message);

absl::Status InvalidArgument(std::string_view reason, std::string_view message);
absl::Status NotFound(std::string_view reason, std::string_view message);
absl::Status FailedPrecondition(std::string_view reason, std::string_view message);

// Says that one of the stated limits was passed. The message names the limit.
absl::Status LimitExceeded(std::string_view message);

// "`what`: the text of `error`", with a code and reason that fit the errno.
absl::Status ErrnoError(int error, std::string_view what);

// The reason given to Error(), or else the name of the code.
std::string ReasonOf(const absl::Status& status);

std::string MessageOf(const absl::Status& status);

// The same error with "`context`: " before its message.
absl::Status WithContext(const absl::Status& status, std::string_view context);

}  // namespace tracerd

#define RETURN_IF_ERROR(expression)                                                              \
  do {                                                                                           \
    if (absl::Status tracerd_status = (expression); !tracerd_status.ok()) return tracerd_status; \
  } while (false)

#define TRACERD_JOIN_INNER(a, b) a##b
#define TRACERD_JOIN(a, b) TRACERD_JOIN_INNER(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define TRACERD_ASSIGN_OR_RETURN(result, target, ...)  \
  auto result = (__VA_ARGS__);                         \
  if (!result.ok()) return std::move(result).status(); \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define ASSIGN_OR_RETURN(target, ...) \
  TRACERD_ASSIGN_OR_RETURN(TRACERD_JOIN(tracerd_result_, __COUNTER__), target, __VA_ARGS__)

#include "lib/base/status.h"

#include <gtest/gtest.h>

#include <cerrno>
#include <memory>

namespace tracerd {
namespace {

absl::StatusOr<int> Unbox(const absl::Status& first, absl::StatusOr<std::unique_ptr<int>> second) {
  RETURN_IF_ERROR(first);
  ASSIGN_OR_RETURN(const std::unique_ptr<int> box, std::move(second));
  return *box;
}

TEST(Status, ContextKeepsTheCodeAndTheReason) {
  const absl::Status status = WithContext(NotFound("NO_SUCH_THING", "no thing"), "probe 'a'");
  EXPECT_EQ(status.code(), absl::StatusCode::kNotFound);
  EXPECT_EQ(ReasonOf(status), "NO_SUCH_THING");
  EXPECT_EQ(MessageOf(status), "probe 'a': no thing");
  EXPECT_TRUE(WithContext(absl::OkStatus(), "probe 'a'").ok());
}

TEST(Status, AnErrnoChoosesTheReason) {
  EXPECT_EQ(ReasonOf(ErrnoError(EPERM, "x")), "MISSING_PRIVILEGE");
  EXPECT_EQ(ReasonOf(ErrnoError(ESRCH, "x")), "NO_SUCH_PROCESS");
  EXPECT_EQ(ReasonOf(ErrnoError(EIO, "x")), "SYSTEM_ERROR");
  EXPECT_EQ(MessageOf(ErrnoError(ENOENT, "open x")), "open x: No such file or directory");
}

TEST(Status, AForeignErrorHasItsCodeAsItsReason) {
  EXPECT_EQ(ReasonOf(absl::AbortedError("x")), "ABORTED");
}

TEST(Status, MacrosPassUpTheFirstError) {
  const absl::Status a = NotFound("A", "a"), b = NotFound("B", "b");
  EXPECT_EQ(Unbox(a, b).status(), a);
  EXPECT_EQ(Unbox(absl::OkStatus(), b).status(), b);
  EXPECT_EQ(Unbox(absl::OkStatus(), std::make_unique<int>(7)).value(), 7);
}

}  // namespace
}  // namespace tracerd

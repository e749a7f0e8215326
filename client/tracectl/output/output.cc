#include "client/tracectl/output/output.h"

#include <poll.h>
#include <sys/stat.h>

#include <cerrno>

#include "client/tracectl/output/escape.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

constexpr std::string_view kClosedReason = "OUTPUT_CLOSED";

// Like WriteAll(), but also for a pipe or terminal that another program has made non-blocking.
int WriteWaiting(int fd, std::string_view data) {
  while (!data.empty()) {
    const ssize_t count = write(fd, data.data(), data.size());
    if (count >= 0) {
      data.remove_prefix(count);
    } else if (errno == EAGAIN) {
      pollfd wanted{.fd = fd, .events = POLLOUT};
      poll(&wanted, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

}  // namespace

absl::StatusOr<Output> Output::Open(const std::string& path) {
  Output output;
  if (IsStandard(path)) return output;
  output.name_ = Quoted(path);
  output.file_.Reset(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666));
  struct stat about {};
  if (!output.file_.valid() || fstat(output.fd(), &about) != 0) {
    return ErrnoError(errno, "cannot write to " + output.name_);
  }
  output.holds_old_data_ = S_ISREG(about.st_mode) && about.st_size > 0;
  return output;
}

bool Output::IsStandard(const std::string& path) {
  return path.empty() || path == "-" || path == "/dev/stdout";
}

bool Output::ReaderHasGone() const {
  pollfd watched{.fd = fd()};
  return poll(&watched, 1, 0) > 0;
}

absl::Status Output::Write(std::string_view data) {
  const bool failed = std::exchange(holds_old_data_, false) && ftruncate(fd(), 0) != 0;
  const int error = failed ? errno : WriteWaiting(fd(), data);
  if (error == 0) return absl::OkStatus();
  if (error == EPIPE || error == ECONNRESET) return Closed();
  return ErrnoError(error, "cannot write to " + name_);
}

absl::Status Output::Closed() {
  return Error(absl::StatusCode::kCancelled, kClosedReason, "the output was closed");
}

bool Output::IsClosed(const absl::Status& status) { return ReasonOf(status) == kClosedReason; }

void Say(std::string_view message) {
  WriteWaiting(STDERR_FILENO, "tracectl: " + PrintableLines(message) + "\n");
}

}  // namespace tracerd::tracectl

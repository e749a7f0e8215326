#include "client/tracectl/progress.h"

#include <fmt/format.h>
#include <sys/ioctl.h>

#include "lib/base/fd.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

constexpr std::chrono::milliseconds kInterval(250);
constexpr std::chrono::seconds kStatusTimeout(1);

// A line that wraps could not be erased.
size_t UsableWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col - 1 : 79;
}

std::string Activity(const client::Client& client) {
  const auto status = client.GetStatus(kStatusTimeout);
  if (absl::IsDeadlineExceeded(status.status())) return "waiting for tracerd";
  return status.ok() ? Printable(Join(status->activities, "; ")) : "";
}

void ShowUntil(const std::future<void>& done, const client::Client& client) {
  std::string shown;
  const auto show = [&](const std::string& line) {
    if (line != shown) WriteAll(STDERR_FILENO, fmt::format("\r{:.{}}\x1b[K", line, UsableWidth()));
    shown = line;
  };
  const auto start = std::chrono::steady_clock::now();
  while (done.wait_for(kInterval) == std::future_status::timeout) {
    const std::string activity = Activity(client);
    const auto seconds = (std::chrono::steady_clock::now() - start) / std::chrono::seconds(1);
    show(activity.empty() ? "" : fmt::format("[{} s] {}", seconds, activity));
  }
  show("");
}

}  // namespace

Progress::Progress(const client::Client& client) {
  if (isatty(STDERR_FILENO) == 0) return;
  thread_ = std::jthread([done = done_.get_future(), client] { ShowUntil(done, client); });
}

Progress::~Progress() { done_.set_value(); }

}  // namespace tracerd::tracectl

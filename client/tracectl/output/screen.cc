#include "client/tracectl/output/screen.h"

#include <fmt/format.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace tracerd::tracectl {
namespace {

// With wrapping off, a line takes one row however wide its characters are.
constexpr std::string_view kWrapOff = "\x1b[?7l";
constexpr std::string_view kWrapOn = "\x1b[?7h";

bool MovesCursor(int fd) {
  const char* terminal = std::getenv("TERM");
  return isatty(fd) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

winsize SizeOf(int fd) {
  winsize size{};
  if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_row != 0 && size.ws_col != 0) return size;
  return {.ws_row = 24, .ws_col = 80};
}

}  // namespace

Screen::Screen(Output& output) : output_(output), is_terminal_(MovesCursor(output.fd())) {}

size_t Screen::columns() const { return SizeOf(output_.fd()).ws_col; }
size_t Screen::rows() const { return SizeOf(output_.fd()).ws_row; }

std::string Screen::TakeEraser() {
  const size_t count = std::exchange(drawn_rows_, 0);
  return count == 0 ? "" : fmt::format("\r\x1b[{}A\x1b[J", count);
}

absl::Status Screen::Draw(std::string_view lines) {
  if (!is_terminal_) return DrawFinal(lines);
  const size_t room = std::max<size_t>(rows(), 3) - 1;  // the cursor takes a row
  const size_t count = std::ranges::count(lines, '\n');
  std::string more;
  if (count > room) {
    size_t end = 0;
    for (size_t row = 1; row < room; ++row) end = lines.find('\n', end) + 1;
    lines = lines.substr(0, end);
    more = fmt::format("({} more lines do not fit)\n", count - room + 1);
  }
  const std::string eraser = TakeEraser();
  drawn_rows_ = std::min(count, room);
  return output_.Write(fmt::format("{}{}{}{}{}", eraser, kWrapOff, lines, more, kWrapOn));
}

absl::Status Screen::DrawFinal(std::string_view lines) {
  const bool follows = std::exchange(has_drawn_, true) && !is_terminal_;
  return output_.Write(fmt::format("{}{}{}", TakeEraser(), follows ? "\n" : "", lines));
}

absl::Status Screen::Erase() { return output_.Write(TakeEraser()); }

}  // namespace tracerd::tracectl

#include "daemon/service/log.h"

#include <fmt/format.h>
#include <spdlog/formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <sys/syslog.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>

#include "lib/base/fd.h"
#include "lib/base/text.h"

namespace tracerd::service {
namespace {

// The variable is inherited by programs whose output has been sent elsewhere, so it names the file.
bool StandardErrorIsJournal() {
  const char* stream = secure_getenv("JOURNAL_STREAM");
  struct stat info {};
  return stream != nullptr && fstat(STDERR_FILENO, &info) == 0 &&
         stream == fmt::format("{}:{}", info.st_dev, info.st_ino);
}

int PriorityOf(spdlog::level::level_enum level) {
  switch (level) {
    case spdlog::level::critical:
      return LOG_CRIT;
    case spdlog::level::err:
      return LOG_ERR;
    case spdlog::level::warn:
      return LOG_WARNING;
    case spdlog::level::info:
      return LOG_INFO;
    default:
      return LOG_DEBUG;
  }
}

// The journal makes an entry of each line, and reads only the first priority on it.
std::string ForJournal(int priority, std::string_view message) {
  std::string text;
  for (const std::string_view line : Split(message, '\n')) {
    text += fmt::format("<{}>{}\n", priority, line);
  }
  return text;
}

class JournalFormatter : public spdlog::formatter {
 public:
  void format(const spdlog::details::log_msg& message, spdlog::memory_buf_t& out) override {
    const std::string text =
        ForJournal(PriorityOf(message.level), {message.payload.data(), message.payload.size()});
    out.append(text.data(), text.data() + text.size());
  }

  std::unique_ptr<spdlog::formatter> clone() const override {
    return std::make_unique<JournalFormatter>();
  }
};

}  // namespace

void StartLog(const std::string& level) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("tracerd"));
  if (StandardErrorIsJournal()) {
    spdlog::set_formatter(std::make_unique<JournalFormatter>());
  } else {
    spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%e %l: %v");
  }
  spdlog::set_level(spdlog::level::from_str(level));
}

void LogLastWords(std::string_view message) {
  const std::string text = fmt::format("tracerd: {}", message);
  WriteAll(STDERR_FILENO, StandardErrorIsJournal() ? ForJournal(LOG_ERR, text) : text + "\n");
}

}  // namespace tracerd::service

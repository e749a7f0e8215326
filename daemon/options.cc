#include "daemon/options.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "daemon/capture/rings.h"
#include "daemon/kernel/cpus.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd {
namespace {

constexpr int kExitUsage = 2;

uint64_t ParseRingSize(const std::string& text) {
  const auto bytes = ParseSize(text);
  if (!bytes.ok()) throw CLI::ValidationError("--ring-size", MessageOf(bytes.status()));
  if (*bytes < capture::kMinRingBytes || *bytes > capture::kMaxRingBytes) {
    throw CLI::ValidationError("--ring-size", fmt::format("{} is not from {} to {}", text,
                                                          FormatSize(capture::kMinRingBytes),
                                                          FormatSize(capture::kMaxRingBytes)));
  }
  return *bytes;
}

}  // namespace

std::variant<Options, int> ParseOptions(int argc, char** argv) {
  Options options{.ring_bytes = capture::DefaultRingBytes(kernel::PresentCpus().size())};
  CLI::App app("Places kernel and user probes, and streams their hits over gRPC.", "tracerd");
  app.set_version_flag("--version", "tracerd " TRACERD_VERSION);
  app.footer("Example:\n  sudo tracerd &\n  sudo tracectl add-probe -x libc 'malloc size=%di:u64'");
  app.add_option("--socket", options.socket, "The Unix socket to listen on")
      ->type_name("PATH")
      ->capture_default_str();
  app.add_option("--state-dir", options.state_dir, "The folder for downloaded debug data")
      ->type_name("DIR")
      ->capture_default_str();
  app.add_option_function<std::string>(
         "--ring-size", [&](const std::string& text) { options.ring_bytes = ParseRingSize(text); },
         "The size of each CPU's ring, rounded up to a power of two")
      ->type_name("SIZE")
      ->default_str(FormatSize(options.ring_bytes));
  app.add_flag("--bounded-strings", options.bounded_strings,
               "Capture user strings as bounded arrays, even where the kernel's own way is safe");
  app.add_option("--log-level", options.log_level, "What to log on standard error")
      ->check(CLI::IsMember({"debug", "info", "warn", "error", "off"}))
      ->capture_default_str();
  app.add_option("--private", options.private_fd,
                 "Serve only the connection on this descriptor, and end with it")
      ->type_name("FD");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::Error& error) {
    fmt::print(stderr, "tracerd: {}\n  see tracerd --help\n", Printable(error.what()));
    return kExitUsage;
  }
  return options;
}

}  // namespace tracerd

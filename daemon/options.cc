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
  if (const absl::Status status = config::CheckRingBytes(*bytes); !status.ok()) {
    throw CLI::ValidationError("--ring-size", MessageOf(status));
  }
  return *bytes;
}

}  // namespace

std::variant<Options, int> ParseOptions(int argc, char** argv) {
  Options options;
  config::Settings& flags = options.config.flags;
  CLI::App app("Places kernel and user probes, and streams their hits over gRPC.", "tracerd");
  app.set_version_flag("--version", "tracerd " TRACERD_VERSION);
  app.footer("Example:\n  sudo tracerd &\n  sudo tracectl add-probe -x libc 'malloc size=%di:u64'");
  app.add_option("--socket", options.socket, "The Unix socket to listen on")
      ->type_name("PATH")
      ->capture_default_str();
  app.add_option("--state-dir", options.state_dir,
                 "The folder for persistent probes, recorders, snapshots and debug data")
      ->type_name("DIR")
      ->capture_default_str();
  app.add_option("--config", options.config.path,
                 "The configuration; probes.d beside it is read too")
      ->type_name("FILE")
      ->default_str(config::kDefaultPath);
  app.add_option("--listen", flags.listen, "Also serve mutual TLS on this address")
      ->type_name("HOST:PORT")
      ->check([](const std::string& text) { return MessageOf(config::CheckListenAddress(text)); });
  app.add_option("--tls-dir", flags.tls_dir, "The folder of ca.crt, server.crt and server.key")
      ->type_name("DIR")
      ->default_str("tls beside the configuration");
  app.add_flag("--check-config", options.check_config, "Check the configuration, and exit");
  app.add_option_function<std::string>(
         "--ring-size", [&](const std::string& text) { flags.ring_bytes = ParseRingSize(text); },
         "The size of each CPU's ring, rounded up to a power of two")
      ->type_name("SIZE")
      ->default_str(FormatSize(capture::DefaultRingBytes(kernel::PresentCpus().size())));
  app.add_flag_callback(
      "--bounded-strings", [&] { flags.bounded_strings = true; },
      "Capture user strings as bounded arrays, even where the kernel's own way is safe");
  app.add_option("--log-level", flags.log_level, "What to log on standard error")
      ->check(CLI::IsMember(config::LogLevels()))
      ->default_str("info");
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

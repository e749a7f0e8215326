#include "daemon/config/config.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "daemon/capture/rings.h"
#include "daemon/config/sections.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::config {
namespace {

constexpr uint64_t kVersion = 1;
constexpr int64_t kMaxFileBytes = int64_t{16} << 20;

class Loader {
 public:
  absl::Status ReadFileAt(const std::string& path) {
    struct stat info {};
    if (stat(path.c_str(), &info) != 0) return ErrnoError(errno, "cannot read " + Quoted(path));
    if (S_ISCHR(info.st_mode)) return absl::OkStatus();  // a link to /dev/null turns a file off
    if (!S_ISREG(info.st_mode) || info.st_size > kMaxFileBytes) {
      return InvalidArgument("BAD_CONFIG", fmt::format("{} is not a regular file of up to {}",
                                                       Quoted(path), FormatSize(kMaxFileBytes)));
    }
    ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
    config_.files.push_back(path);
    absl::Status version;
    const absl::Status read = ReadToml(text, path, [&](Table& table) {
      if (const uint64_t number = table.Number("version").value_or(kVersion); number != kVersion) {
        version = InvalidArgument(
            "BAD_CONFIG", fmt::format("{}: version: this tracerd reads version {}, not {}",
                                      Printable(table.Origin("version")), kVersion, number));
      }
      Read(table);
    });
    return version.ok() ? read : version;
  }

  Config Take() { return std::move(config_); }

 private:
  // Refuses what another file or table has said already.
  void Claim(Table& table, const std::string& key, const std::string& what) {
    const auto [first, fresh] = origins_.emplace(what, table.Origin(key));
    if (!fresh) table.Fail(key, what + " is also given at " + Printable(first->second));
  }

  template <typename T>
  void Set(Table& table, const std::string& key, std::optional<T> value, std::optional<T>& out) {
    if (!value) return;
    Claim(table, key, "the setting " + Quoted(key));
    out = std::move(value);
  }

  void Read(Table& table) {
    Settings& settings = config_.settings;
    const std::optional<uint64_t> ring_bytes = table.Size("ring_size");
    if (ring_bytes) table.Check("ring_size", CheckRingBytes(*ring_bytes));
    Set(table, "ring_size", ring_bytes, settings.ring_bytes);
    Set(table, "bounded_strings", table.Flag("bounded_strings"), settings.bounded_strings);
    Set(table, "log_level", table.Choice("log_level", LogLevels()), settings.log_level);
    Set(table, "budget", table.Share("budget"), settings.budget);
    Set(table, "total_budget", table.Share("total_budget"), settings.total_budget);
    const std::optional<std::string> listen = table.Text("listen");
    if (listen) table.Check("listen", CheckListenAddress(*listen));
    Set(table, "listen", listen, settings.listen);
    const std::optional<std::string> tls_dir = table.Text("tls_dir");
    if (tls_dir && !tls_dir->starts_with('/')) table.Fail("tls_dir", "must be an absolute path");
    Set(table, "tls_dir", tls_dir, settings.tls_dir);
    const std::optional<uint64_t> keepalive_ns = table.DurationNs("keepalive");
    if (keepalive_ns && (*keepalive_ns < kNsPerSecond || *keepalive_ns > 3600 * kNsPerSecond)) {
      table.Fail("keepalive", "must be from 1s to 1h");
    }
    Set(table, "keepalive", keepalive_ns, settings.keepalive_ns);
    table.Tables("access", [this](Table& access) {
      if (ReadAccess(access, config_.access)) {
        Claim(access, "own_processes", "the setting 'own_processes'");
      }
    });
    table.Tables("probe", [this](Table& probe) {
      std::ranges::move(ReadProbes(probe), std::back_inserter(config_.probes));
    });
    table.Tables("recorder", [this](Table& recorder) {
      config_.recorders.push_back(ReadRecorder(recorder));
      Claim(recorder, "name", "the recorder " + Quoted(config_.recorders.back().spec.name()));
    });
    table.Tables("metric", [this](Table& metric) {
      config_.metrics.push_back(ReadMetric(metric));
      Claim(metric, "name", "the metric " + Quoted(config_.metrics.back().spec.name()));
    });
  }

  Config config_;
  std::map<std::string, std::string> origins_;
};

}  // namespace

const std::vector<std::string>& LogLevels() {
  static const std::vector<std::string> levels = {"debug", "info", "warn", "error", "off"};
  return levels;
}

absl::Status CheckRingBytes(uint64_t bytes) {
  if (bytes >= capture::kMinRingBytes && bytes <= capture::kMaxRingBytes) return absl::OkStatus();
  return InvalidArgument("BAD_CONFIG", fmt::format("{} is not from {} to {}", FormatSize(bytes),
                                                   FormatSize(capture::kMinRingBytes),
                                                   FormatSize(capture::kMaxRingBytes)));
}

absl::Status CheckListenAddress(const std::string& address) {
  const size_t colon = address.rfind(':');
  const std::string host = address.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  // gRPC would take some other texts for addresses of another kind, such as "unix:1".
  if (colon != std::string::npos && ParseInteger<uint16_t>(address.substr(colon + 1)) &&
      !host.starts_with("unix") && !host.starts_with("external") &&
      (bracketed || host.find_first_of(":/ ") == std::string::npos)) {
    return absl::OkStatus();
  }
  return InvalidArgument("BAD_CONFIG",
                         Quoted(address) + " is not HOST:PORT, such as 0.0.0.0:7420 or [::1]:7420");
}

absl::StatusOr<Config> Load(const Source& source) {
  const std::string path = source.path.value_or(kDefaultPath);
  Loader loader;
  if (source.path || ::access(path.c_str(), F_OK) == 0 || errno != ENOENT) {
    RETURN_IF_ERROR(loader.ReadFileAt(path));
  }
  const std::filesystem::path folder = std::filesystem::path(path).parent_path() / "probes.d";
  const auto names = ListDirectory(folder);
  if (!absl::IsNotFound(names.status())) RETURN_IF_ERROR(names.status());
  for (const std::string& name : names.value_or(std::vector<std::string>())) {
    // Editors and package managers leave other files here.
    if (name.starts_with('.') || !name.ends_with(".toml")) continue;
    RETURN_IF_ERROR(loader.ReadFileAt(folder / name));
  }
  Config config = loader.Take();
  Settings& settings = config.settings;
  if (source.flags.ring_bytes) settings.ring_bytes = source.flags.ring_bytes;
  if (source.flags.bounded_strings) settings.bounded_strings = source.flags.bounded_strings;
  if (source.flags.log_level) settings.log_level = source.flags.log_level;
  if (source.flags.listen) settings.listen = source.flags.listen;
  if (source.flags.tls_dir) settings.tls_dir = source.flags.tls_dir;
  if (!settings.tls_dir) settings.tls_dir = folder.parent_path() / "tls";
  return config;
}

}  // namespace tracerd::config

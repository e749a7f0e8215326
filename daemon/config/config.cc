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
    table.Tables("probe", [this](Table& probe) {
      std::ranges::move(ReadProbes(probe), std::back_inserter(config_.probes));
    });
    table.Tables("recorder", [this](Table& recorder) {
      config_.recorders.push_back(ReadRecorder(recorder));
      Claim(recorder, "name", "the recorder " + Quoted(config_.recorders.back().spec.name()));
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

absl::StatusOr<Config> Load(const Source& source) {
  const std::string path = source.path.value_or(kDefaultPath);
  Loader loader;
  if (source.path || access(path.c_str(), F_OK) == 0 || errno != ENOENT) {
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
  return config;
}

}  // namespace tracerd::config

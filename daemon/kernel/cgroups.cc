#include "daemon/kernel/cgroups.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <vector>

#include "lib/base/text.h"

namespace tracerd::kernel {
namespace {

namespace fs = std::filesystem;

constexpr auto kUnitSuffixes =
    std::to_array<std::string_view>({".service", ".scope", ".slice", ".socket", ".mount", ".swap"});

bool IsUnitName(std::string_view name) {
  return std::ranges::any_of(kUnitSuffixes, [&](auto suffix) { return name.ends_with(suffix); });
}

bool IsWithin(const std::string& path, const std::string& folder) {
  return (path + "/").starts_with(folder + "/");
}

}  // namespace

absl::StatusOr<std::string> PerfCgroupMount() {
  ASSIGN_OR_RETURN(const std::string mounts, ReadFile("/proc/self/mounts"));
  std::string unified;
  for (const std::string_view line : Split(mounts, '\n')) {
    const auto words = Split(line, ' ');  // device, mount point, type, options
    if (words.size() < 4) continue;
    // The controller belongs to the unified hierarchy unless a version 1 hierarchy has taken it.
    if (words[2] == "cgroup" && std::ranges::count(Split(words[3], ','), "perf_event") > 0) {
      return std::string(words[1]);
    }
    if (words[2] == "cgroup2" && unified.empty()) unified = words[1];
  }
  if (!unified.empty()) return unified;
  return FailedPrecondition("NO_CGROUPS", "no cgroup file system with perf_event is mounted");
}

absl::StatusOr<std::string> FindCgroup(std::string_view path) {
  ASSIGN_OR_RETURN(const std::string mount, PerfCgroupMount());
  for (const std::string& candidate : {std::string(path), fmt::format("{}/{}", mount, path)}) {
    std::error_code error;
    const std::string folder = fs::canonical(candidate, error);
    if (!error && IsWithin(folder, mount) && fs::is_directory(folder, error)) return folder;
  }
  return NotFound("UNKNOWN_CGROUP", fmt::format("no cgroup {} under {}", Quoted(path), mount));
}

absl::StatusOr<std::string> FindUnitCgroup(std::string_view unit) {
  ASSIGN_OR_RETURN(const std::string mount, PerfCgroupMount());
  const std::string name = fmt::format("{}{}", unit, IsUnitName(unit) ? "" : ".service");

  // Breadth first, so that a system unit wins over a user's or a container's of the same name.
  std::vector<std::string> folders = {mount};
  std::vector<std::string> units;
  for (size_t next = 0; next < folders.size(); ++next) {
    std::error_code error;
    for (fs::directory_iterator entry(folders[next], error), end; entry != end;
         entry.increment(error)) {
      if (!entry->is_directory(error)) continue;
      const std::string found = entry->path().filename();
      if (found == name) return entry->path().string();
      folders.push_back(entry->path());
      if (IsUnitName(found)) units.push_back(found);
    }
  }
  return NotFound("UNKNOWN_UNIT", fmt::format("the unit {} is not running: it has no cgroup{}",
                                              Quoted(name), DidYouMean(name, units)));
}

}  // namespace tracerd::kernel

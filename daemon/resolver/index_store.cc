#include "daemon/resolver/index_store.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>
#include <map>

namespace tracerd::resolver {
namespace {

namespace fs = std::filesystem;

// Empty if there can be no such file.
std::string PathOf(const std::string& cache_dir, std::string_view build_id) {
  constexpr size_t kMaxDigits = 128;
  if (cache_dir.empty() || build_id.empty() || build_id.size() > kMaxDigits ||
      build_id.find_first_not_of("0123456789abcdef") != std::string_view::npos) {
    return "";
  }
  return fmt::format("{}/indexes/{}", cache_dir, build_id);
}

void RemoveOldest(const fs::path& folder) {
  std::error_code ignored;
  std::multimap<fs::file_time_type, fs::path> by_age;
  for (const std::string& name : ListDirectory(folder).value_or(std::vector<std::string>())) {
    by_age.emplace(fs::last_write_time(folder / name, ignored), folder / name);
  }
  for (; by_age.size() > kMaxStoredIndexes; by_age.erase(by_age.begin())) {
    fs::remove(by_age.begin()->second, ignored);
  }
}

}  // namespace

UniqueFd OpenIndex(const std::string& cache_dir, std::string_view build_id) {
  return UniqueFd(
      open(PathOf(cache_dir, build_id).c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
}

void StoreIndex(const std::string& cache_dir, std::string_view build_id, std::string_view bytes) {
  const fs::path path = PathOf(cache_dir, build_id);
  if (path.empty()) return;
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  fs::remove(path, ignored);
  // One that is cut short fails its checksum, and is made again.
  const UniqueFd file(
      open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (file.valid()) WriteAll(file.get(), bytes);
  RemoveOldest(path.parent_path());
}

}  // namespace tracerd::resolver

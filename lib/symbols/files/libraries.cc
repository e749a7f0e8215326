#include "lib/symbols/files/libraries.h"

#include <fmt/format.h>

#include <cctype>
#include <deque>
#include <set>

#include "absl/strings/str_replace.h"
#include "lib/base/text.h"
#include "lib/symbols/files/runtime_tables.h"

namespace tracerd::symbols {
namespace {

constexpr size_t kMaxLibraries = 4096;
constexpr std::string_view kSystemFolders[] = {"/lib/x86_64-linux-gnu",
                                               "/usr/lib/x86_64-linux-gnu",
                                               "/lib64",
                                               "/usr/lib64",
                                               "/lib",
                                               "/usr/lib"};

struct Loaded {
  std::string path;
  std::vector<std::string> needed;
  std::vector<std::string> rpath;  // also searched for what its libraries need
  std::vector<std::string> runpath;
};

std::vector<std::string> Folders(const ElfFile& file, int64_t tag, const std::string& origin) {
  std::vector<std::string> folders;
  for (const std::string_view list : DynamicStrings(file, tag)) {
    for (const std::string_view folder : Split(list, ':')) {
      folders.push_back(
          absl::StrReplaceAll(std::string(folder), {{"$ORIGIN", origin}, {"${ORIGIN}", origin}}));
    }
  }
  return folders;
}

std::optional<Loaded> Load(Host& host, const Location& location) {
  const absl::StatusOr<OpenedFile> file = host.Open(location);
  if (!file.ok()) return std::nullopt;
  const auto elf = ElfFile::Read(file->fd.get(), Image::Hold::kMap, location.path);
  if (!elf.ok()) return std::nullopt;
  const std::string origin = DirectoryOf(file->location.path);
  Loaded loaded{.path = location.path, .runpath = Folders(**elf, DT_RUNPATH, origin)};
  if (loaded.runpath.empty()) loaded.rpath = Folders(**elf, DT_RPATH, origin);
  for (const std::string_view name : DynamicStrings(**elf, DT_NEEDED)) {
    loaded.needed.emplace_back(name);
  }
  return loaded;
}

// Where the loader looks for a library that `user` needs, in its order.
std::vector<std::string> PathsToTry(const std::string& name, const Loaded& user,
                                    std::span<const std::string> library_path,
                                    std::span<const std::string> installed) {
  if (name.find('/') != std::string::npos) return {name};
  std::vector<std::string> paths;
  const auto add = [&](const auto& folders) {
    for (const auto& folder : folders) paths.push_back(JoinPath(folder, name));
  };
  if (user.runpath.empty()) add(user.rpath);
  add(library_path);
  add(user.runpath);
  for (const std::string& path : installed) {
    if (BaseName(path) == name) paths.push_back(path);
  }
  add(kSystemFolders);
  return paths;
}

}  // namespace

bool HasShortName(std::string_view path, std::string_view name) {
  const std::string_view base = BaseName(path);
  for (const std::string& stem : {std::string(name), fmt::format("lib{}", name)}) {
    if (!base.starts_with(stem)) continue;
    const std::string_view rest = base.substr(stem.size());
    const bool version = rest.size() > 1 && (rest[0] == '-' || rest[0] == '.') &&
                         std::isdigit(static_cast<unsigned char>(rest[1])) != 0;
    if (rest.empty() || rest.starts_with(".so") || version) return true;
  }
  return false;
}

std::vector<std::string> InstalledLibraries(Host& host, uint32_t root) {
  struct Entry {
    uint32_t flags, name, path, unused;
    uint64_t hardware;
  };
  constexpr std::string_view kMagic = "glibc-ld.so.cache1.1";
  constexpr size_t kRestOfHeaderBytes = 24;
  constexpr uint32_t kElfForX8664 = 0x303;
  const std::string cache = ReadAll(host, {root, "/etc/ld.so.cache"}).value_or("");
  const std::string_view table =
      std::string_view(cache).substr(std::min(cache.find(kMagic), cache.size()));
  ByteCursor cursor(table);
  cursor.Take(kMagic.size());
  const auto count = cursor.Read<uint32_t>();
  cursor.Take(kRestOfHeaderBytes);
  std::vector<std::string> paths;
  for (uint32_t i = 0; i < count && cursor.ok(); ++i) {
    const auto entry = cursor.Read<Entry>();
    if (entry.flags == kElfForX8664 && entry.hardware == 0 && entry.path < table.size()) {
      paths.emplace_back(UpToNul(table.substr(entry.path)));
    }
  }
  return paths;
}

std::vector<std::string> LibrariesOf(Host& host, const Location& program,
                                     std::span<const std::string> library_path) {
  const std::vector<std::string> installed = InstalledLibraries(host, program.root);
  std::vector<std::string> libraries;
  std::set<std::string> seen;
  std::deque<Loaded> pending;
  if (auto loaded = Load(host, program)) pending.push_back(*std::move(loaded));
  for (; !pending.empty() && libraries.size() < kMaxLibraries; pending.pop_front()) {
    const Loaded& user = pending.front();
    for (const std::string& name : user.needed) {
      if (!seen.insert(name).second) continue;
      for (const std::string& path : PathsToTry(name, user, library_path, installed)) {
        std::optional<Loaded> library = Load(host, {program.root, path});
        if (!library) continue;
        library->rpath.insert(library->rpath.end(), user.rpath.begin(), user.rpath.end());
        libraries.push_back(path);
        pending.push_back(*std::move(library));
        break;
      }
    }
  }
  return libraries;
}

}  // namespace tracerd::symbols

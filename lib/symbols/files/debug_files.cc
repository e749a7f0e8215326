#include "lib/symbols/files/debug_files.h"

#include <fmt/format.h>
#include <lzma.h>

#include <functional>

#include "lib/base/text.h"

namespace tracerd::symbols {
namespace {

constexpr std::string_view kDebugRoot = "/usr/lib/debug";

struct Wanted {
  uint32_t root = 0;
  std::vector<std::string> paths;  // the first is named if none is there
  std::string build_id;
  std::optional<uint32_t> checksum;  // decides where there is no build id
};

absl::StatusOr<std::unique_ptr<ElfFile>> ReadIfWanted(int fd, std::string_view name,
                                                      const Wanted& wanted) {
  ASSIGN_OR_RETURN(auto elf, ElfFile::Read(fd, Image::Hold::kMap, name));
  bool same = elf->build_id() == wanted.build_id;
  if (wanted.build_id.empty() && wanted.checksum) {
    ASSIGN_OR_RETURN(const Image stored, Image::Read(fd, Image::Hold::kMap, name));
    const auto* bytes = reinterpret_cast<const uint8_t*>(stored.bytes().data());
    same = lzma_crc32(bytes, stored.bytes().size(), 0) == *wanted.checksum;
  }
  if (!same) return FailedPrecondition("WRONG_BUILD", Quoted(name) + " is from another build");
  return elf;
}

absl::StatusOr<DebugFile> Download(Host& host, const Wanted& wanted) {
  ASSIGN_OR_RETURN(const UniqueFd fd, host.Download(wanted.build_id, ""));
  ASSIGN_OR_RETURN(auto elf, ReadIfWanted(fd.get(), "the file from debuginfod", wanted));
  return DebugFile{std::move(elf), {wanted.root, BuildIdPath(wanted.build_id)}};
}

absl::StatusOr<DebugFile> Find(Host& host, const Wanted& wanted) {
  std::string problem;
  for (const uint32_t root : {wanted.root, uint32_t{0}}) {
    for (const std::string& path : wanted.paths) {
      absl::StatusOr<OpenedFile> file = host.Open({root, path});
      if (!file.ok()) continue;
      auto elf = ReadIfWanted(file->fd.get(), path, wanted);
      if (elf.ok()) return DebugFile{*std::move(elf), file->location};
      problem = MessageOf(elf.status());
    }
    if (wanted.root == 0) break;
  }
  if (problem.empty()) problem = Quoted(wanted.paths.front()) + " is missing";
  if (!wanted.build_id.empty()) {
    absl::StatusOr<DebugFile> downloaded = Download(host, wanted);
    if (downloaded.ok()) return downloaded;
    if (ReasonOf(downloaded.status()) != "NOT_CONFIGURED") {
      problem += ", and " + MessageOf(downloaded.status());
    }
  }
  return NotFound("NO_DEBUG_DATA", problem);
}

bool IsListed(std::string_view list, std::string_view path) {
  // Packages list /lib/x for what is now /usr/lib/x.
  const std::string_view unmerged = path.starts_with("/usr/") ? path.substr(4) : path;
  return list.find(fmt::format("\n{}\n", path)) != std::string_view::npos ||
         list.find(fmt::format("\n{}\n", unmerged)) != std::string_view::npos;
}

}  // namespace

std::string BuildIdPath(std::string_view build_id) {
  const size_t split = std::min<size_t>(2, build_id.size());
  return fmt::format("{}/.build-id/{}/{}.debug", kDebugRoot, build_id.substr(0, split),
                     build_id.substr(split));
}

absl::StatusOr<DebugFile> FindByBuildId(Host& host, uint32_t root, std::string_view build_id,
                                        std::span<const std::string> paths) {
  Wanted wanted{root, {paths.begin(), paths.end()}, std::string(build_id)};
  wanted.paths.push_back(BuildIdPath(build_id));
  return Find(host, wanted);
}

absl::StatusOr<DebugFile> FindDebugFile(Host& host, const ElfFile& file, const Location& location) {
  Wanted wanted{.root = location.root, .build_id = file.build_id()};
  const std::string_view link = file.SectionNamed(".gnu_debuglink").bytes;
  if (link.size() > sizeof(uint32_t)) {
    wanted.checksum = Load<uint32_t>(link.data() + link.size() - sizeof(uint32_t));
    const std::string folder = DirectoryOf(location.path);
    for (const std::string& each : {folder, folder + "/.debug", std::string(kDebugRoot) + folder}) {
      std::string path = JoinPath(each, UpToNul(link));
      if (path != location.path) wanted.paths.push_back(std::move(path));
    }
  }
  if (!wanted.build_id.empty()) {
    // A distribution's link only repeats the build id, whose tree is then the place to name.
    const std::string path = BuildIdPath(wanted.build_id);
    const bool first = UpToNul(link) == BaseName(path);
    wanted.paths.insert(first ? wanted.paths.begin() : wanted.paths.end(), path);
  }
  if (const size_t at = location.path.find("/lib/modules/"); at != std::string::npos) {
    const std::string_view module = std::string_view(location.path).substr(at);
    wanted.paths.push_back(
        fmt::format("{}{}.ko", kDebugRoot, module.substr(0, module.rfind(".ko"))));
  }
  if (wanted.paths.empty()) return NotFound("NO_DEBUG_DATA", "it names no debug file");
  return Find(host, wanted);
}

absl::StatusOr<DebugFile> FindSharedDebugFile(Host& host, const ElfFile& file,
                                              const Location& location) {
  Wanted wanted{.root = location.root};
  ByteCursor link(file.SectionNamed(".gnu_debugaltlink").bytes);
  std::string_view name = link.TakeCString();
  wanted.build_id = ToHex(link.rest());
  if (name.empty()) {
    ByteCursor standard(file.SectionNamed(".debug_sup").bytes);
    standard.Take(3);  // the version, and whether this is itself the shared file
    name = standard.TakeCString();
  }
  if (name.empty()) return DebugFile{};
  const std::string folder = DirectoryOf(location.path);
  wanted.paths = {JoinPath(folder, name), JoinPath(folder, BaseName(name))};
  if (!wanted.build_id.empty()) wanted.paths.push_back(BuildIdPath(wanted.build_id));
  return Find(host, wanted);
}

std::unique_ptr<ElfFile> ReadMiniDebugInfo(const ElfFile& file) {
  const Section& section = file.SectionNamed(".gnu_debugdata");
  if (section.bytes.empty()) return nullptr;
  auto image = Image::Copy(Decompress(section.bytes, section.name).value_or(""), section.name);
  if (!image.ok()) return nullptr;
  return ElfFile::Parse(*std::move(image), section.name).value_or(nullptr);
}

std::string DebugPackageOf(Host& host, const Location& location) {
  constexpr std::string_view kField = "Package: ";
  if (!location.path.starts_with("/usr/") && !location.path.starts_with("/lib") &&
      !location.path.starts_with("/bin/") && !location.path.starts_with("/sbin/")) {
    return "";
  }
  const std::string status = ReadAll(host, {location.root, "/var/lib/dpkg/status"}).value_or("");
  for (std::string_view line : Split(status, '\n')) {
    if (!line.starts_with(kField)) continue;
    const std::string_view package = line.substr(kField.size());
    for (const char* architecture : {":amd64", ""}) {
      const auto list = ReadAll(host, {location.root, fmt::format("/var/lib/dpkg/info/{}{}.list",
                                                                  package, architecture)});
      if (!list.ok()) continue;
      if (!IsListed(*list, location.path)) break;
      return package == "libc6" ? "libc6-dbg" : fmt::format("{}-dbgsym", package);
    }
  }
  return "";
}

}  // namespace tracerd::symbols

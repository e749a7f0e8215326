#include "lib/symbols/source/source_text.h"

#include <sys/stat.h>

#include <cctype>

#include "absl/strings/str_replace.h"
#include "lib/base/text.h"

namespace tracerd::symbols {
namespace {

constexpr size_t kMaxLineBytes = 4096;

std::optional<SourceText> Read(int fd, const std::string& path) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  const absl::StatusOr<std::string> content = ReadAll(fd, path);
  struct stat status {};
  if (!content.ok() || fstat(fd, &status) != 0) return std::nullopt;
  std::string_view rest = *content;
  if (rest.find('\0') != std::string_view::npos) return std::nullopt;
  if (rest.starts_with(kByteOrderMark)) rest.remove_prefix(kByteOrderMark.size());
  SourceText text{path, status.st_mtim.tv_sec};
  while (!rest.empty()) {
    const size_t end = std::min(rest.find_first_of("\r\n"), rest.size());
    text.lines.push_back(ToUtf8(rest.substr(0, std::min(end, kMaxLineBytes))));
    rest.remove_prefix(end);
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<size_t>(1, rest.size()));
  }
  return text;
}

}  // namespace

const SourceText* SourceFinder::Find(std::string_view recorded, bool download) {
  if (recorded.empty()) return nullptr;
  const auto [found, added] = found_.try_emplace(std::string(recorded));
  if (added) found->second = Search(found->first, download);
  return found->second ? &*found->second : nullptr;
}

std::optional<SourceText> SourceFinder::Search(const std::string& recorded, bool download) {
  std::vector<Location> candidates;
  if (recorded.starts_with('/')) {
    candidates.push_back({root_, recorded});
    if (root_ != 0) candidates.push_back({0, recorded});
  }
  const std::vector<std::string_view> parts = Split(recorded, '/');
  for (const std::string_view part : parts) {
    if (part == "..") continue;
    for (const std::string& folder : folders_) {
      candidates.push_back({0, JoinPath(folder, recorded.substr(part.data() - recorded.data()))});
    }
  }
  for (const Location& candidate : candidates) {
    const absl::StatusOr<OpenedFile> file = host_.Open(candidate);
    if (file.ok()) return Read(file->fd.get(), candidate.path);
  }
  if (!download || build_id_.empty() || !recorded.starts_with('/')) return std::nullopt;
  const absl::StatusOr<UniqueFd> file = host_.Download(build_id_, recorded);
  std::optional<SourceText> text = file.ok() ? Read(file->get(), recorded) : std::nullopt;
  if (text) text->modified_s = 0;  // it is the very text of that build
  return text;
}

bool LineMatches(std::string_view pattern, std::string_view line) {
  std::string dense(line);
  std::erase_if(dense, [](unsigned char c) { return std::isspace(c) != 0; });
  if (GlobMatch(pattern, dense)) return true;
  // In C, brackets are more often an index than a class of characters.
  return pattern.find('[') != std::string_view::npos &&
         GlobMatch(absl::StrReplaceAll(std::string(pattern), {{"\\[", "\\["}, {"[", "\\["}}),
                   dense);
}

}  // namespace tracerd::symbols

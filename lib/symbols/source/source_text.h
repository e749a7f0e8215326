// The text of source files, where they are at hand.

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/symbols/files/host.h"

namespace tracerd::symbols {

struct SourceText {
  std::string path;  // where it was found
  int64_t modified_s = 0;
  std::vector<std::string> lines;  // valid UTF-8, without their endings

  // Counted from 1. Empty if there is no such line.
  std::string_view Line(uint32_t number) const {
    return number - 1 < lines.size() ? lines[number - 1] : std::string_view();
  }
};

// Remembers what it read, so make one for each request.
class SourceFinder {
 public:
  // A file that is not at its recorded path in the namespace `root`, or in the daemon's, is looked
  // for under each of `folders` by ever fewer of that path's components.
  SourceFinder(Host& host, uint32_t root, std::vector<std::string> folders, std::string build_id)
      : host_(host), root_(root), folders_(std::move(folders)), build_id_(std::move(build_id)) {}

  // Null if it is nowhere. `download` also asks debuginfod.
  const SourceText* Find(std::string_view recorded, bool download);

 private:
  std::optional<SourceText> Search(const std::string& recorded, bool download);

  Host& host_;
  uint32_t root_;
  std::vector<std::string> folders_;
  std::string build_id_;
  std::map<std::string, std::optional<SourceText>> found_;
};

// Whether a whole line matches the pattern of a spec. White space does not count.
bool LineMatches(std::string_view pattern, std::string_view line);

}  // namespace tracerd::symbols

#include "client/serve/processes.h"

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "lib/base/fd.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::serve {
namespace {

// Nothing if it has gone or is the kernel's.
std::optional<tracectl::JsonObject> ProcessRecord(uint32_t pid) {
  constexpr size_t kFlagsField = 6;  // of those after the name
  constexpr uint64_t kKernelThread = 0x00200000;
  const std::string folder = "/proc/" + std::to_string(pid);
  const std::string line = ReadFile(folder + "/stat").value_or("");
  const size_t open = line.find('('), close = line.rfind(')');
  struct stat about {};
  if (open >= close || close == std::string::npos || stat(folder.c_str(), &about) != 0) return {};
  const auto fields = Split(std::string_view(line).substr(close + 1), ' ');
  if (fields.size() <= kFlagsField || fields[0] == "Z" ||
      (ParseInteger<uint64_t>(fields[kFlagsField]).value_or(0) & kKernelThread) != 0) {
    return {};
  }
  return tracectl::JsonObject("process")
      .Add("pid", pid)
      .Add("comm", line.substr(open + 1, close - open - 1))
      .Add("uid", about.st_uid)
      .AddIfSet("exe", ReadLink(folder + "/exe").value_or(""));
}

}  // namespace

absl::StatusOr<std::vector<tracectl::JsonObject>> ProcessRecords() {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory("/proc"));
  std::set<uint32_t> pids;
  for (const std::string& name : names) {
    if (const auto pid = ParseInteger<uint32_t>(name)) pids.insert(*pid);
  }
  std::vector<tracectl::JsonObject> records;
  for (const uint32_t pid : pids) {
    if (auto record = ProcessRecord(pid)) records.push_back(*std::move(record));
  }
  return records;
}

}  // namespace tracerd::serve

#include "client/tracectl/exports/playback.h"

#include <fmt/format.h>
#include <unistd.h>

#include "client/tracectl/hosts.h"
#include "client/tracectl/output/output.h"

namespace tracerd::tracectl {

absl::Status TakePlaybackWords(const Invocation& invocation, const std::string& verb,
                               client::Playback& playback) {
  RETURN_IF_ERROR(RefuseHosts(invocation, verb));
  for (const std::string& word : invocation.words) {
    // An event of a PMU, such as cpu/event=0x3c/, has slashes too.
    const bool is_path = word.find('/') != word.npos && word.find('=') == word.npos &&
                         !word.starts_with("mem:") && !word.ends_with('/');
    (is_path || client::ReadRecordingInfo(word).ok() ? playback.files : playback.events)
        .push_back(word);
  }
  if (!playback.files.empty()) return absl::OkStatus();
  return InvalidArgument("USAGE",
                         fmt::format("{0} needs -i FILE\n  see 'tracectl {0} --help'", verb));
}

absl::Status CheckBinaryOutput(const Invocation& invocation, const std::string& path) {
  if (!Output::IsStandard(path) || isatty(STDOUT_FILENO) == 0) return absl::OkStatus();
  return InvalidArgument("USAGE", "-o " + invocation.format +
                                      " is binary, so it cannot go to a terminal\n  name a file "
                                      "with --output");
}

}  // namespace tracerd::tracectl

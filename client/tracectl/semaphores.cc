#include "client/tracectl/semaphores.h"

#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <optional>
#include <set>

#include "lib/base/fd.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::tracectl {
namespace {

struct Mapping {
  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t offset = 0;
  bool writable = false;
  bool executable = false;
  std::string file;

  bool Holds(uint64_t address) const { return address >= begin && address < end; }
};

std::vector<Mapping> FileMappings(pid_t pid) {
  const auto hex = [](std::string_view text) {
    return ParseInteger<uint64_t>(text, 16).value_or(0);
  };
  const std::string maps = ReadFile(fmt::format("/proc/{}/maps", pid)).value_or("");
  std::vector<Mapping> mappings;
  for (const std::string_view line : Split(maps, '\n')) {
    const std::vector<std::string_view> words = Split(line, ' ');
    if (words.size() < 6 || words[5][0] != '/') continue;
    const size_t dash = words[0].find('-');
    mappings.push_back({hex(words[0].substr(0, dash)), hex(words[0].substr(dash + 1)),
                        hex(words[2]), words[1][1] == 'w', words[1][2] == 'x',
                        std::string(line.substr(line.find('/')))});
  }
  return mappings;
}

// False until the segment that holds it is mapped.
bool Raise(pid_t pid, std::span<const Mapping> mappings, const Semaphore& semaphore) {
  const auto code = std::ranges::find_if(mappings, [&](const Mapping& each) {
    return each.executable && each.file == semaphore.file &&
           each.Holds(each.begin + semaphore.site_offset - each.offset);
  });
  if (code == mappings.end()) return false;
  const uint64_t address = code->begin + semaphore.site_offset - code->offset + semaphore.from_site;
  if (std::ranges::none_of(mappings, [&](const Mapping& each) {
        return each.writable && each.file == semaphore.file && each.Holds(address);
      })) {
    return false;
  }
  const auto memory = OpenFile(fmt::format("/proc/{}/mem", pid), O_RDWR);
  const auto at = static_cast<off_t>(address);
  uint16_t count = 0;
  if (!memory.ok() || pread(memory->get(), &count, sizeof count, at) != sizeof count) return false;
  ++count;
  return pwrite(memory->get(), &count, sizeof count, at) == sizeof count;
}

// The signal and event of the child's next stop. Nothing if it has ended.
std::optional<int> NextStop(pid_t pid) {
  siginfo_t info{};
  if (TEMP_FAILURE_RETRY(waitid(P_PID, pid, &info, WEXITED | WSTOPPED | WNOWAIT)) != 0 ||
      info.si_code != CLD_TRAPPED) {
    return std::nullopt;
  }
  return info.si_status;
}

std::string RunningFile(pid_t pid, std::span<const Mapping> mappings) {
  user_regs_struct registers{};
  ptrace(PTRACE_GETREGS, pid, nullptr, &registers);
  const auto found = std::ranges::find_if(
      mappings, [&](const Mapping& each) { return each.Holds(registers.rip); });
  return found != mappings.end() ? found->file : "";
}

}  // namespace

std::vector<Semaphore> MissedSemaphores(std::span<const client::Probe> probes) {
  std::set<Semaphore> distinct;
  for (const client::Probe& probe : probes) {
    for (const client::Site& site : probe.sites) {
      if (site.missed_semaphore == 0) continue;
      std::error_code ignored;
      distinct.insert({std::filesystem::canonical(probe.file, ignored), site.file_offset,
                       site.missed_semaphore - site.address});
    }
  }
  return {distinct.begin(), distinct.end()};
}

absl::Status RaiseWhileLoading(pid_t pid, std::vector<Semaphore> semaphores,
                               const std::function<void()>& release) {
  constexpr int kAtExec = SIGTRAP | PTRACE_EVENT_EXEC << 8;
  constexpr int kAtSystemCall = SIGTRAP | 0x80;
  if (!semaphores.empty() &&
      ptrace(PTRACE_SEIZE, pid, nullptr, PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD) != 0) {
    const int error = errno;
    release();
    return ErrnoError(error, "cannot raise the semaphores of the command's SDT markers");
  }
  release();
  std::string loader;
  while (!semaphores.empty()) {
    const std::optional<int> stop = NextStop(pid);
    if (!stop) break;
    const bool ours = *stop == kAtExec || *stop == kAtSystemCall;
    const bool stopped_by_signal = !ours && *stop > UINT8_MAX;
    if (stopped_by_signal) semaphores.clear();
    if (ours) {
      const std::vector<Mapping> mappings = FileMappings(pid);
      std::erase_if(semaphores, [&](const Semaphore& each) { return Raise(pid, mappings, each); });
      const std::string running = RunningFile(pid, mappings);
      if (*stop == kAtExec) loader = running;
      const bool is_static = loader == ReadLink(fmt::format("/proc/{}/exe", pid)).value_or("");
      if (running != loader || is_static) semaphores.clear();
    }
    const long signal = ours || stopped_by_signal ? 0 : *stop;
    ptrace(semaphores.empty() ? PTRACE_DETACH
           : loader.empty()   ? PTRACE_CONT
                              : PTRACE_SYSCALL,
           pid, nullptr, signal);
  }
  return absl::OkStatus();
}

}  // namespace tracerd::tracectl

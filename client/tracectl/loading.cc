#include "client/tracectl/loading.h"

#include <elf.h>
#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <optional>

#include "lib/base/bytes.h"
#include "lib/base/fd.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

constexpr int kAtExec = SIGTRAP | PTRACE_EVENT_EXEC << 8;
constexpr long kBreakpoint = 0xcc;

uint64_t EntryPoint(pid_t pid) {
  const std::string vector = ReadFile(fmt::format("/proc/{}/auxv", pid)).value_or("");
  for (ByteCursor cursor(vector); !cursor.rest().empty();) {
    const auto entry = cursor.Read<Elf64_auxv_t>();
    if (entry.a_type == AT_ENTRY) return entry.a_un.a_val;
  }
  return 0;
}

// Passes signals on until a stop for which `is_ours` holds. False if the child has ended first.
bool AwaitStop(pid_t pid, const std::function<bool(int stop)>& is_ours) {
  for (;;) {
    siginfo_t info{};
    if (TEMP_FAILURE_RETRY(waitid(P_PID, pid, &info, WEXITED | WSTOPPED | WNOWAIT)) != 0 ||
        info.si_code != CLD_TRAPPED) {
      return false;
    }
    const int stop = info.si_status;
    waitid(P_PID, pid, &info, WSTOPPED | WNOHANG);
    if (is_ours(stop)) return true;
    ptrace(PTRACE_CONT, pid, nullptr, static_cast<long>(stop > UINT8_MAX ? 0 : stop));
  }
}

}  // namespace

bool WatchesVariable(const client::Subscription& wanted) {
  const auto names_one = [](const std::string& word) {
    return word.starts_with("mem:") && IsIdentifier(word.substr(4, 1));
  };
  return std::ranges::any_of(wanted.events, names_one) ||
         std::ranges::any_of(wanted.events_or_specs, names_one);
}

absl::Status HoldAtEntry(pid_t pid, const std::function<void()>& exec) {
  constexpr char kWhat[] = "cannot hold the command until its variables have addresses";
  const absl::Status ended =
      FailedPrecondition("COMMAND_ENDED", "the command ended before its program had been loaded");
  if (ptrace(PTRACE_SEIZE, pid, nullptr, PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL) != 0) {
    return ErrnoError(errno, kWhat);
  }
  exec();
  if (!AwaitStop(pid, [](int stop) { return stop == kAtExec; })) return ended;

  const uint64_t entry = EntryPoint(pid);
  errno = 0;
  const long code = ptrace(PTRACE_PEEKTEXT, pid, entry, nullptr);
  if (errno != 0 || ptrace(PTRACE_POKETEXT, pid, entry, (code & ~0xffL) | kBreakpoint) != 0) {
    return ErrnoError(errno, kWhat);
  }
  ptrace(PTRACE_CONT, pid, nullptr, nullptr);
  user_regs_struct registers{};
  const auto is_at_entry = [&](int stop) {
    return stop == SIGTRAP && ptrace(PTRACE_GETREGS, pid, nullptr, &registers) == 0 &&
           registers.rip == entry + 1;
  };
  if (!AwaitStop(pid, is_at_entry)) return ended;
  registers.rip = entry;
  if (ptrace(PTRACE_POKETEXT, pid, entry, code) != 0 ||
      ptrace(PTRACE_SETREGS, pid, nullptr, &registers) != 0) {
    return ErrnoError(errno, kWhat);
  }
  return absl::OkStatus();
}

void LetRun(pid_t pid) { ptrace(PTRACE_DETACH, pid, nullptr, nullptr); }

}  // namespace tracerd::tracectl

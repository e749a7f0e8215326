#include "daemon/resolver/sandbox.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <memory>

#ifdef TRACERD_SANITIZED
// The worker has no environment to take this from, as other processes do in tests/sanitize. Without
// it, ThreadSanitizer reports OnTrappedOpen() as unsafe in a signal handler.
extern "C" const char* __tsan_default_options() { return "ignore_noninstrumented_modules=1"; }
#endif

namespace tracerd::resolver {
namespace {

constexpr int kAllowed[] = {SYS_read,   SYS_pread64,      SYS_lseek,         SYS_close,
                            SYS_fstat,  SYS_newfstatat,   SYS_mmap,          SYS_munmap,
                            SYS_mremap, SYS_mprotect,     SYS_madvise,       SYS_brk,
                            SYS_poll,   SYS_ppoll,        SYS_sendmsg,       SYS_recvmsg,
                            SYS_futex,  SYS_getrandom,    SYS_uname,         SYS_getpid,
                            SYS_gettid, SYS_alarm,        SYS_clock_gettime, SYS_rt_sigprocmask,
                            SYS_exit,   SYS_rt_sigreturn, SYS_exit_group,    SYS_restart_syscall};

OpenHandler open_handler = nullptr;

// The signal comes from the very call of open(), so whatever is safe there is safe here.
void OnTrappedOpen(int /*signal*/, siginfo_t* info, void* context) {
  const int saved = errno;
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const bool at = info->si_syscall == SYS_openat;
  const auto* path = reinterpret_cast<const char*>(registers[at ? REG_RSI : REG_RDI]);
  const greg_t flags = registers[at ? REG_RDX : REG_RSI];
  registers[REG_RAX] = (flags & O_ACCMODE) == O_RDONLY ? open_handler(path) : -EROFS;
  errno = saved;
}

}  // namespace

absl::Status DropPrivilege() {
  if (geteuid() == 0 && (setgroups(0, nullptr) != 0 || setresgid(kNobody, kNobody, kNobody) != 0 ||
                         setresuid(kNobody, kNobody, kNobody) != 0)) {
    return ErrnoError(errno, "the symbol worker cannot become the user 'nobody'");
  }
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};
  if (syscall(SYS_capset, &header, none) != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0) {
    return ErrnoError(errno, "the symbol worker cannot give up its capabilities");
  }
  return absl::OkStatus();
}

absl::Status RestrictSystemCalls(OpenHandler handler) {
  constexpr char kWhat[] = "the symbol worker cannot install its seccomp filter";
  open_handler = handler;
  struct sigaction action {};
  action.sa_sigaction = OnTrappedOpen;
  action.sa_flags = SA_SIGINFO;
  if (sigaction(SIGSYS, &action, nullptr) != 0) return ErrnoError(errno, kWhat);

  const std::unique_ptr<void, decltype(&seccomp_release)> filter(
      seccomp_init(SCMP_ACT_ERRNO(EPERM)), seccomp_release);
  if (!filter) return ErrnoError(ENOMEM, kWhat);
  // A rule that cannot be added leaves its call forbidden.
  for (const int call : kAllowed) seccomp_rule_add(filter.get(), SCMP_ACT_ALLOW, call, 0);
#ifdef TRACERD_SANITIZED  // UBSan learns whether memory can be read by writing it to a pipe
  for (const int call : {SYS_pipe2, SYS_write})
    seccomp_rule_add(filter.get(), SCMP_ACT_ALLOW, call, 0);
#endif
  for (const int call : {SYS_open, SYS_openat})
    seccomp_rule_add(filter.get(), SCMP_ACT_TRAP, call, 0);
  // With no links, libdw takes /proc/self/fd for the folder of every file, and looks there too.
  seccomp_rule_add(filter.get(), SCMP_ACT_ERRNO(EINVAL), SYS_readlink, 0);
  const scmp_arg_cmp get_flags{.arg = 1, .op = SCMP_CMP_EQ, .datum_a = F_GETFD};
  seccomp_rule_add_array(filter.get(), SCMP_ACT_ALLOW, SYS_fcntl, 1, &get_flags);
  const int result = seccomp_load(filter.get());
  return result == 0 ? absl::OkStatus() : ErrnoError(-result, kWhat);
}

}  // namespace tracerd::resolver

#include "client/tracectl/syscalls/constants.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <span>
#include <string_view>

namespace tracerd::tracectl {
namespace {

using syscalls::Arg;

struct Name {
  uint32_t value;
  std::string_view text;
};
using Names = std::span<const Name>;

// A flag of several bits comes before those of its parts.
// clang-format off
#define N(constant) {static_cast<uint32_t>(constant), #constant}
constexpr Name kAccessModes[] = {N(O_RDONLY), N(O_WRONLY), N(O_RDWR)};
constexpr Name kOpenFlags[] = {N(O_CREAT), N(O_EXCL), N(O_NOCTTY), N(O_TRUNC), N(O_APPEND),
    N(O_NONBLOCK), N(O_SYNC), N(O_DSYNC), N(O_DIRECT), N(O_NOFOLLOW), N(O_NOATIME), N(O_CLOEXEC),
    N(O_PATH), N(O_TMPFILE), N(O_DIRECTORY), N(O_ASYNC)};
constexpr Name kPermissions[] = {N(F_OK), N(R_OK), N(W_OK), N(X_OK)};
constexpr Name kAtFlags[] = {N(AT_SYMLINK_NOFOLLOW), N(AT_SYMLINK_FOLLOW), N(AT_NO_AUTOMOUNT),
    N(AT_EMPTY_PATH), N(AT_STATX_FORCE_SYNC), N(AT_STATX_DONT_SYNC), N(AT_RECURSIVE)};
constexpr Name kAccessFlags[] = {N(AT_SYMLINK_NOFOLLOW), N(AT_EACCESS), N(AT_EMPTY_PATH)};
constexpr Name kUnlinkFlags[] = {N(AT_REMOVEDIR)};
constexpr Name kRenameFlags[] = {N(RENAME_NOREPLACE), N(RENAME_EXCHANGE), N(RENAME_WHITEOUT)};
constexpr Name kMountFlags[] = {N(MS_RDONLY), N(MS_NOSUID), N(MS_NODEV), N(MS_NOEXEC),
    N(MS_SYNCHRONOUS), N(MS_REMOUNT), N(MS_NOATIME), N(MS_NODIRATIME), N(MS_BIND), N(MS_MOVE),
    N(MS_REC), N(MS_SILENT), N(MS_UNBINDABLE), N(MS_PRIVATE), N(MS_SLAVE), N(MS_SHARED),
    N(MS_RELATIME), N(MS_STRICTATIME)};
constexpr Name kWhences[] = {N(SEEK_SET), N(SEEK_CUR), N(SEEK_END), N(SEEK_DATA), N(SEEK_HOLE)};
constexpr Name kFcntls[] = {N(F_DUPFD), N(F_GETFD), N(F_SETFD), N(F_GETFL), N(F_SETFL), N(F_GETLK),
    N(F_SETLK), N(F_SETLKW), N(F_SETOWN), N(F_GETOWN), N(F_SETSIG), N(F_GETSIG), N(F_OFD_GETLK),
    N(F_OFD_SETLK), N(F_OFD_SETLKW), N(F_SETLEASE), N(F_GETLEASE), N(F_NOTIFY), N(F_DUPFD_CLOEXEC),
    N(F_SETPIPE_SZ), N(F_GETPIPE_SZ), N(F_ADD_SEALS), N(F_GET_SEALS)};
constexpr Name kIoctls[] = {N(TCGETS), N(TCSETS), N(TCSETSW), N(TCSETSF), N(TCFLSH), N(TIOCSCTTY),
    N(TIOCGPGRP), N(TIOCSPGRP), N(TIOCOUTQ), N(TIOCGWINSZ), N(TIOCSWINSZ), N(TIOCNOTTY),
    N(TIOCGPTN), N(TIOCSPTLCK), N(FIONREAD), N(FIONBIO), N(FIONCLEX), N(FIOCLEX), N(FIOASYNC),
    N(SIOCGIFNAME), N(SIOCGIFCONF), N(SIOCGIFFLAGS), N(SIOCSIFFLAGS), N(SIOCGIFINDEX)};
constexpr Name kLockFlags[] = {N(LOCK_SH), N(LOCK_EX), N(LOCK_UN), N(LOCK_NB)};
constexpr Name kEpollOperations[] = {N(EPOLL_CTL_ADD), N(EPOLL_CTL_DEL), N(EPOLL_CTL_MOD)};
constexpr Name kProtections[] = {N(PROT_NONE), N(PROT_READ), N(PROT_WRITE), N(PROT_EXEC),
    N(PROT_GROWSDOWN), N(PROT_GROWSUP)};
constexpr Name kMapTypes[] = {N(MAP_SHARED), N(MAP_PRIVATE), N(MAP_SHARED_VALIDATE)};
constexpr Name kMapFlags[] = {N(MAP_FIXED), N(MAP_ANONYMOUS), N(MAP_32BIT), N(MAP_GROWSDOWN),
    N(MAP_DENYWRITE), N(MAP_EXECUTABLE), N(MAP_LOCKED), N(MAP_NORESERVE), N(MAP_POPULATE),
    N(MAP_NONBLOCK), N(MAP_STACK), N(MAP_HUGETLB), N(MAP_SYNC), N(MAP_FIXED_NOREPLACE)};
constexpr Name kAdvice[] = {N(MADV_NORMAL), N(MADV_RANDOM), N(MADV_SEQUENTIAL), N(MADV_WILLNEED),
    N(MADV_DONTNEED), N(MADV_FREE), N(MADV_REMOVE), N(MADV_DONTFORK), N(MADV_DOFORK),
    N(MADV_MERGEABLE), N(MADV_HUGEPAGE), N(MADV_NOHUGEPAGE), N(MADV_DONTDUMP), N(MADV_DODUMP),
    N(MADV_WIPEONFORK), N(MADV_COLD), N(MADV_PAGEOUT)};
constexpr Name kFamilies[] = {N(AF_UNSPEC), N(AF_UNIX), N(AF_INET), N(AF_INET6), N(AF_NETLINK),
    N(AF_PACKET), N(AF_ALG), N(AF_VSOCK), N(AF_XDP)};
constexpr Name kSocketTypes[] = {N(SOCK_STREAM), N(SOCK_DGRAM), N(SOCK_RAW), N(SOCK_RDM),
    N(SOCK_SEQPACKET)};
constexpr Name kSocketFlags[] = {N(SOCK_CLOEXEC), N(SOCK_NONBLOCK)};
constexpr Name kSocketLevels[] = {N(SOL_IP), N(SOL_SOCKET), N(SOL_TCP), N(SOL_IPV6), N(SOL_PACKET),
    N(SOL_NETLINK)};
constexpr Name kSocketOptions[] = {N(SO_REUSEADDR), N(SO_TYPE), N(SO_ERROR), N(SO_BROADCAST),
    N(SO_SNDBUF), N(SO_RCVBUF), N(SO_KEEPALIVE), N(SO_LINGER), N(SO_REUSEPORT), N(SO_PASSCRED),
    N(SO_PEERCRED), N(SO_RCVTIMEO), N(SO_SNDTIMEO), N(SO_BINDTODEVICE), N(SO_ACCEPTCONN),
    N(SO_MARK), N(SO_PROTOCOL), N(SO_DOMAIN)};
constexpr Name kTcpOptions[] = {N(TCP_NODELAY), N(TCP_MAXSEG), N(TCP_CORK), N(TCP_KEEPIDLE),
    N(TCP_KEEPINTVL), N(TCP_KEEPCNT), N(TCP_DEFER_ACCEPT), N(TCP_INFO), N(TCP_QUICKACK),
    N(TCP_CONGESTION), N(TCP_USER_TIMEOUT), N(TCP_FASTOPEN)};
constexpr Name kMessageFlags[] = {N(MSG_OOB), N(MSG_PEEK), N(MSG_DONTROUTE), N(MSG_TRUNC),
    N(MSG_DONTWAIT), N(MSG_EOR), N(MSG_WAITALL), N(MSG_CONFIRM), N(MSG_ERRQUEUE), N(MSG_NOSIGNAL),
    N(MSG_MORE), N(MSG_WAITFORONE), N(MSG_ZEROCOPY), N(MSG_FASTOPEN), N(MSG_CMSG_CLOEXEC)};
constexpr Name kShutdowns[] = {N(SHUT_RD), N(SHUT_WR), N(SHUT_RDWR)};
constexpr Name kMaskChanges[] = {N(SIG_BLOCK), N(SIG_UNBLOCK), N(SIG_SETMASK)};
constexpr Name kCloneFlags[] = {N(CLONE_VM), N(CLONE_FS), N(CLONE_FILES), N(CLONE_SIGHAND),
    N(CLONE_PIDFD), N(CLONE_PTRACE), N(CLONE_VFORK), N(CLONE_PARENT), N(CLONE_THREAD),
    N(CLONE_NEWNS), N(CLONE_SYSVSEM), N(CLONE_SETTLS), N(CLONE_PARENT_SETTID),
    N(CLONE_CHILD_CLEARTID), N(CLONE_UNTRACED), N(CLONE_CHILD_SETTID), N(CLONE_NEWCGROUP),
    N(CLONE_NEWUTS), N(CLONE_NEWIPC), N(CLONE_NEWUSER), N(CLONE_NEWPID), N(CLONE_NEWNET),
    N(CLONE_IO)};
constexpr Name kWaitOptions[] = {N(WNOHANG), N(WSTOPPED), N(WEXITED), N(WCONTINUED), N(WNOWAIT),
    N(__WNOTHREAD), N(__WALL), N(__WCLONE)};
constexpr Name kResources[] = {N(RLIMIT_CPU), N(RLIMIT_FSIZE), N(RLIMIT_DATA), N(RLIMIT_STACK),
    N(RLIMIT_CORE), N(RLIMIT_RSS), N(RLIMIT_NPROC), N(RLIMIT_NOFILE), N(RLIMIT_MEMLOCK),
    N(RLIMIT_AS), N(RLIMIT_LOCKS), N(RLIMIT_SIGPENDING), N(RLIMIT_MSGQUEUE), N(RLIMIT_NICE),
    N(RLIMIT_RTPRIO), N(RLIMIT_RTTIME)};
constexpr Name kClocks[] = {N(CLOCK_REALTIME), N(CLOCK_MONOTONIC), N(CLOCK_PROCESS_CPUTIME_ID),
    N(CLOCK_THREAD_CPUTIME_ID), N(CLOCK_MONOTONIC_RAW), N(CLOCK_REALTIME_COARSE),
    N(CLOCK_MONOTONIC_COARSE), N(CLOCK_BOOTTIME), N(CLOCK_TAI)};
constexpr Name kFutexOperations[] = {N(FUTEX_WAIT), N(FUTEX_WAKE), N(FUTEX_REQUEUE),
    N(FUTEX_CMP_REQUEUE), N(FUTEX_WAKE_OP), N(FUTEX_LOCK_PI), N(FUTEX_UNLOCK_PI),
    N(FUTEX_TRYLOCK_PI), N(FUTEX_WAIT_BITSET), N(FUTEX_WAKE_BITSET), N(FUTEX_WAIT_REQUEUE_PI),
    N(FUTEX_CMP_REQUEUE_PI)};
constexpr Name kFutexFlags[] = {N(FUTEX_PRIVATE_FLAG), N(FUTEX_CLOCK_REALTIME)};
constexpr Name kSenderCodes[] = {N(SI_USER), N(SI_KERNEL), N(SI_QUEUE), N(SI_TIMER), N(SI_MESGQ),
    N(SI_ASYNCIO), N(SI_SIGIO), N(SI_TKILL)};
constexpr Name kChildCodes[] = {N(CLD_EXITED), N(CLD_KILLED), N(CLD_DUMPED), N(CLD_TRAPPED),
    N(CLD_STOPPED), N(CLD_CONTINUED)};
constexpr Name kSegvCodes[] = {N(SEGV_MAPERR), N(SEGV_ACCERR)};
constexpr Name kBusCodes[] = {N(BUS_ADRALN), N(BUS_ADRERR), N(BUS_OBJERR)};
constexpr Name kFpeCodes[] = {N(FPE_INTDIV), N(FPE_INTOVF), N(FPE_FLTDIV), N(FPE_FLTINV)};
#undef N
// clang-format on

constexpr uint32_t kSocketTypeMask = 0xf;
constexpr int kFirstRealTimeSignal = 32;  // the kernel's, of which libc keeps some for itself

std::string_view Find(Names names, uint32_t value) {
  const auto found = std::ranges::find(names, value, &Name::value);
  return found != names.end() ? found->text : "";
}

void AppendValue(Names names, uint32_t value, TextBuffer& out) {
  const std::string_view name = Find(names, value);
  name.empty() ? out.AppendNumber(static_cast<int32_t>(value)) : out.Append(name);
}

// They follow what is in `out` from `start` on.
void AppendFlags(Names names, uint32_t value, size_t start, TextBuffer& out) {
  const auto separate = [&] {
    if (out.size() != start) out.Append('|');
  };
  for (const Name& flag : names) {
    if (flag.value == 0 || (value & flag.value) != flag.value) continue;
    separate();
    out.Append(flag.text);
    value &= ~flag.value;
  }
  if (value != 0) {
    separate();
    out.AppendHex(value);
  } else if (out.size() == start) {
    AppendValue(names, 0, out);
  }
}

// The bits of `mask` are one of `values`, and the others are `flags`.
struct Meaning {
  Arg kind;
  Names values;
  Names flags = {};
  uint32_t mask = UINT32_MAX;
};

constexpr Meaning Flags(Arg kind, Names flags) { return {kind, {}, flags, 0}; }

constexpr Meaning kMeanings[] = {
    {Arg::kOpenFlags, kAccessModes, kOpenFlags, O_ACCMODE},
    {Arg::kMapFlags, kMapTypes, kMapFlags, MAP_TYPE},
    {Arg::kSocketType, kSocketTypes, kSocketFlags, kSocketTypeMask},
    {Arg::kFutexOperation, kFutexOperations, kFutexFlags, static_cast<uint32_t>(FUTEX_CMD_MASK)},
    {Arg::kWhence, kWhences},
    {Arg::kFcntl, kFcntls},
    {Arg::kEpollOperation, kEpollOperations},
    {Arg::kAdvice, kAdvice},
    {Arg::kFamily, kFamilies},
    {Arg::kSocketLevel, kSocketLevels},
    {Arg::kShutdown, kShutdowns},
    {Arg::kMaskChange, kMaskChanges},
    {Arg::kResource, kResources},
    {Arg::kClock, kClocks},
    Flags(Arg::kFdFlags, kOpenFlags),
    Flags(Arg::kAccessMode, kPermissions),
    Flags(Arg::kAccessFlags, kAccessFlags),
    Flags(Arg::kAtFlags, kAtFlags),
    Flags(Arg::kUnlinkFlags, kUnlinkFlags),
    Flags(Arg::kRenameFlags, kRenameFlags),
    Flags(Arg::kMountFlags, kMountFlags),
    Flags(Arg::kLockOperation, kLockFlags),
    Flags(Arg::kProtection, kProtections),
    Flags(Arg::kSocketFlags, kSocketFlags),
    Flags(Arg::kMessageFlags, kMessageFlags),
    Flags(Arg::kWaitOptions, kWaitOptions),
};

}  // namespace

void AppendConstant(Arg kind, uint64_t value, TextBuffer& out) {
  const auto bits = static_cast<uint32_t>(value);
  const size_t start = out.size();
  if (kind == Arg::kSignal) return out.Append(SignalName(static_cast<int>(bits)));
  if (kind == Arg::kIoctl) {
    const std::string_view name = Find(kIoctls, bits);
    return name.empty() ? out.AppendHex(bits) : out.Append(name);
  }
  if (kind == Arg::kCloneFlags) {
    if ((bits & CSIGNAL) != 0) out.Append(SignalName(static_cast<int>(bits & CSIGNAL)));
    return AppendFlags(kCloneFlags, bits & ~uint32_t{CSIGNAL}, start, out);
  }
  const auto* meaning = std::ranges::find(kMeanings, kind, &Meaning::kind);
  if (meaning == std::end(kMeanings)) return out.AppendHex(value);
  if (meaning->mask != 0) AppendValue(meaning->values, bits & meaning->mask, out);
  AppendFlags(meaning->flags, bits & ~meaning->mask, start, out);
}

void AppendSocketOption(int level, uint32_t option, TextBuffer& out) {
  if (level == SOL_SOCKET) return AppendValue(kSocketOptions, option, out);
  AppendValue(level == SOL_TCP ? Names(kTcpOptions) : Names(), option, out);
}

std::string SignalName(int signal) {
  if (const char* name = sigabbrev_np(signal)) return std::string("SIG") + name;
  if (signal < kFirstRealTimeSignal || signal >= NSIG) return std::to_string(signal);
  return "SIGRT_" + std::to_string(signal - kFirstRealTimeSignal);
}

std::string SignalCodeName(int signal, int code) {
  Names names;
  if (signal == SIGCHLD) names = kChildCodes;
  if (signal == SIGSEGV) names = kSegvCodes;
  if (signal == SIGBUS) names = kBusCodes;
  if (signal == SIGFPE) names = kFpeCodes;
  const std::string_view name = Find(code <= 0 || code == SI_KERNEL ? kSenderCodes : names, code);
  return name.empty() ? std::to_string(code) : std::string(name);
}

}  // namespace tracerd::tracectl

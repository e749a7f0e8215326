#include "daemon/syscalls/effects.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <utility>

#include "daemon/syscalls/sockets.h"
#include "lib/base/bytes.h"
#include "lib/base/clock.h"
#include "lib/event/cell.h"

namespace tracerd::syscalls {
namespace {

// /proc knows more of a pipe or a socket than its calls show, but is asked only about one that
// lasts.
constexpr uint64_t kLastingNs = 20 * kNsPerMs;

constexpr int kNoFlags = -1;

// A call that makes a descriptor of no file. O_CLOEXEC may be in the argument at `flags`.
struct Anonymous {
  int number;
  const char* name;
  int flags;
};

constexpr auto kAnonymous = std::to_array<Anonymous>({
    {SYS_epoll_create, "eventpoll", kNoFlags},
    {SYS_epoll_create1, "eventpoll", 0},
    {SYS_eventfd, "eventfd", kNoFlags},
    {SYS_eventfd2, "eventfd", 1},
    {SYS_timerfd_create, "timerfd", 1},
    {SYS_signalfd, "signalfd", kNoFlags},
    {SYS_signalfd4, "signalfd", 3},
    {SYS_userfaultfd, "userfaultfd", 0},
});

class Effects {
 public:
  Effects(Tasks& tasks, Thread& thread) : tasks_(tasks), thread_(thread), call_(thread.call) {}

  void Apply() {
    if (!call_.has_arguments) return ApplyBlindly();
    // Linux releases the descriptor even if close() fails.
    if (call_.number == SYS_close) return call_.result == -EBADF ? void() : Close();
    if (call_.number == SYS_connect && (call_.result == -EINPROGRESS || call_.result == -EINTR)) {
      return SetEnd();
    }
    if (call_.failed()) return;
    ReturnsDescriptor(call_) ? Create(static_cast<int>(*call_.result)) : Change();
  }

 private:
  auto& slots() { return thread_.descriptors->slots; }

  // SOCK_CLOEXEC, EPOLL_CLOEXEC and the like all equal O_CLOEXEC.
  bool Survives(int flags) const {
    return flags == kNoFlags || (call_.arguments[flags] & O_CLOEXEC) == 0;
  }

  Slot MakeSlot(DescriptionPtr description, bool survives_exec) {
    const Description* known = description.get();
    const bool partial = known != nullptr && (known->is_socket() || known->shown == "pipe");
    const uint64_t ask_ns = known == nullptr || known->cut ? 0
                            : partial                      ? call_.exit_ns + kLastingNs
                                                           : UINT64_MAX;
    tasks_.Charge(BytesOf(description));
    return {std::move(description), survives_exec, call_.exit_ns, ask_ns};
  }

  void Set(int fd, DescriptionPtr description, bool survives_exec) {
    slots()[fd] = MakeSlot(std::move(description), survives_exec);
  }

  void ForgetDescriptors() { *thread_.descriptors = {.changed_ns = call_.exit_ns}; }
  void SetDirectory(DescriptionPtr description) {
    *thread_.directory = MakeSlot(std::move(description), true);
  }

  // Without its arguments, whatever the call may have changed is no longer known.
  void ApplyBlindly() {
    if (call_.failed() && call_.number != SYS_close) return;
    if (ReturnsDescriptor(call_)) return Set(static_cast<int>(*call_.result), nullptr, false);
    switch (call_.number) {
      case SYS_close:
      case SYS_close_range:
      case SYS_fcntl:
      case SYS_connect:
        return ForgetDescriptors();
      case SYS_chdir:
      case SYS_fchdir:
      case SYS_setns:
        return SetDirectory(nullptr);
      default:
        return;
    }
  }

  DescriptionPtr Opened() const {
    auto opened = std::make_shared<Description>();
    return ResolveOperand(call_, call_.signature->operands[0], *opened) ? opened : nullptr;
  }

  void Open(int fd, int flags) {
    const bool unnamed = flags != kNoFlags && (call_.arguments[flags] & O_TMPFILE) == O_TMPFILE;
    Set(fd, unnamed ? nullptr : Opened(), Survives(flags));
  }

  DescriptionPtr NewSocket() const {
    return DescribeSocket(
        ProtocolName(call_.IntArgument(0), call_.IntArgument(1), call_.IntArgument(2)), "", "");
  }

  std::string Address() const {
    return call_.copies[0].present() ? FormatAddress(call_.copies[0].bytes) : "";
  }

  DescriptionPtr Accepted() const {
    const Description* listener = call_.fds[0].get();
    if (listener == nullptr || !listener->is_socket()) {
      return DescribeSocket("socket", "", Address());
    }
    return DescribeSocket(listener->protocol, IsWildcard(listener->local) ? "" : listener->local,
                          Address());
  }

  void Create(int fd) {
    switch (call_.number) {
      case SYS_open:
        return Open(fd, 1);
      case SYS_openat:
        return Open(fd, 2);
      case SYS_creat:
        return Open(fd, kNoFlags);
      case SYS_openat2:
        // Its flags are in memory, and can make an absolute path start at the directory.
        return Set(fd,
                   call_.IntArgument(0) != AT_FDCWD && call_.copies[0].bytes.starts_with('/')
                       ? nullptr
                       : Opened(),
                   false);
      case SYS_dup2:
        if (fd == call_.IntArgument(0)) return;
        [[fallthrough]];
      case SYS_dup:
        return Set(fd, call_.fds[0], true);
      case SYS_dup3:
        return Set(fd, call_.fds[0], Survives(2));
      case SYS_fcntl:
        return Set(fd, call_.fds[0], call_.IntArgument(1) == F_DUPFD);
      case SYS_socket:
        return Set(fd, NewSocket(), Survives(1));
      case SYS_accept:
        return Set(fd, Accepted(), true);
      case SYS_accept4:
        return Set(fd, Accepted(), Survives(3));
      default:
        return CreateOther(fd);
    }
  }

  void CreateOther(int fd) {
    const auto* kind = std::ranges::find(kAnonymous, call_.number, &Anonymous::number);
    if (kind == kAnonymous.end()) return Set(fd, nullptr, false);
    if (call_.fds[0] != nullptr) return;  // signalfd() has changed one that exists
    Set(fd, Describe(std::string("anon_inode:[") + kind->name + "]"), Survives(kind->flags));
  }

  void Change() {
    switch (call_.number) {
      case SYS_pipe:
      case SYS_pipe2:
      case SYS_socketpair:
        return CreatePair();
      case SYS_fcntl:
        if (call_.IntArgument(1) == F_SETFD) SetSurvival((call_.arguments[2] & FD_CLOEXEC) == 0);
        return;
      case SYS_ioctl:
        if (call_.IntArgument(1) == FIOCLEX) SetSurvival(false);
        if (call_.IntArgument(1) == FIONCLEX) SetSurvival(true);
        return;
      case SYS_connect:
      case SYS_bind:
      case SYS_getsockname:
      case SYS_getpeername:
        return SetEnd();
      case SYS_close_range:
        return CloseRange();
      case SYS_chdir:
      case SYS_fchdir:
        return SetDirectory(Opened());
      case SYS_chroot:
      case SYS_pivot_root:
      case SYS_setns:
        return SetDirectory(nullptr);
      case SYS_unshare:
        if ((call_.arguments[0] & CLONE_FILES) != 0) tasks_.Unshare(thread_);
        if ((call_.arguments[0] & (CLONE_FS | CLONE_NEWNS | CLONE_NEWUSER)) != 0) {
          thread_.directory = std::make_shared<Slot>(*thread_.directory);
        }
        return;
      default:
        return;
    }
  }

  void CreatePair() {
    ByteCursor pair(call_.copies[0].present() ? call_.copies[0].bytes : std::string_view());
    for (auto fd = pair.Read<int>(); pair.ok(); fd = pair.Read<int>()) {
      // The program's memory said so, and it must not replace what the kernel has said.
      const auto known = slots().find(fd);
      if (fd < 0 || (known != slots().end() && known->second.description != nullptr)) continue;
      Set(fd, call_.number == SYS_socketpair ? NewSocket() : Describe("pipe"),
          Survives(call_.number == SYS_pipe ? kNoFlags : 1));
    }
  }

  void SetSurvival(bool survives_exec) {
    Slot& slot = slots()[call_.IntArgument(0)];
    slot.survives_exec = survives_exec;
    slot.changed_ns = call_.exit_ns;
  }

  void SetEnd() {
    Slot& slot = slots()[call_.IntArgument(0)];
    const std::string address = Address();
    const bool changes = call_.number == SYS_connect || call_.number == SYS_bind;
    if (slot.description != call_.fds[0] || (!changes && address.empty())) return;
    if (slot.description == nullptr) slot.description = DescribeSocket("socket", "", "");
    Description& socket = *slot.description;
    if (!socket.is_socket()) return;
    const bool of_peer = call_.number == SYS_connect || call_.number == SYS_getpeername;
    (of_peer ? socket.peer : socket.local) = address;
    if (of_peer && IsWildcard(socket.local)) socket.local.clear();
    Reword(socket);
    if (changes || socket.protocol == "socket") {
      slot = MakeSlot(slot.description, slot.survives_exec);
    }
  }

  // Another thread may have been given the number again before this call returned.
  void Close() {
    Slot& slot = slots()[call_.IntArgument(0)];
    if (call_.entry_ns == 0 || slot.changed_ns <= call_.entry_ns) slot = MakeSlot(nullptr, false);
  }

  void CloseRange() {
    const auto flags = static_cast<uint32_t>(call_.arguments[2]);
    if ((flags & CLOSE_RANGE_UNSHARE) != 0) tasks_.Unshare(thread_);
    thread_.descriptors->changed_ns = call_.exit_ns;
    for (auto& [fd, slot] : slots()) {
      const auto number = static_cast<uint32_t>(fd);
      if (number < static_cast<uint32_t>(call_.arguments[0]) ||
          number > static_cast<uint32_t>(call_.arguments[1])) {
        continue;
      }
      slot.survives_exec = false;
      if ((flags & CLOSE_RANGE_CLOEXEC) == 0) slot = {.changed_ns = call_.exit_ns};
    }
  }

  Tasks& tasks_;
  Thread& thread_;
  const Call& call_;
};

}  // namespace

bool ResolveOperand(const Call& call, Operand operand, Description& out) {
  const Description* start = (operand.fd != kNone ? call.fds[operand.fd] : call.directory).get();
  if (operand.path == kNone || call.arguments[call.signature->copies[operand.path]] == 0) {
    return operand.fd != kNone && Resolve(start, "", false, out);
  }
  const Copy& path = call.copies[operand.path];
  return path.present() && Resolve(start, path.bytes, path.status == event::kTruncated, out);
}

bool ReturnsDescriptor(const Call& call) {
  if (call.signature == nullptr || !call.result || *call.result < 0) return false;
  const int command = call.IntArgument(1);
  return call.signature->result == Arg::kFd || (call.number == SYS_fcntl && call.has_arguments &&
                                                (command == F_DUPFD || command == F_DUPFD_CLOEXEC));
}

void ApplyEntry(Thread& thread) {
  if (thread.call.number != SYS_close) return;
  const auto slot = thread.descriptors->slots.find(thread.call.IntArgument(0));
  if (slot != thread.descriptors->slots.end()) slot->second.description = nullptr;
}

void ApplyExit(Tasks& tasks, Thread& thread) { Effects(tasks, thread).Apply(); }

void ApplyExec(Tasks& tasks, Thread& thread, uint64_t time_ns) {
  tasks.Unshare(thread);
  thread.descriptors->changed_ns = time_ns;
  absl::erase_if(thread.descriptors->slots, [](const auto& one) {
    return !one.second.survives_exec || one.second.description == nullptr;
  });
}

}  // namespace tracerd::syscalls

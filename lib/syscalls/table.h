// The system calls of x86-64: their names, what their arguments are, and their classes.

#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace tracerd::syscalls {

// The event that the daemon makes of each call.
inline constexpr char kEventName[] = "tracerd:syscall";
inline constexpr char kSignalEventName[] = "signal:signal_deliver";

inline constexpr size_t kMaxArguments = 6;

// What an argument or a result is. The letters are those of the table.
enum class Arg : char {
  kInt = 'd',
  kUnsigned = 'u',
  kLong = 'l',
  kSize = 'z',
  kHex = 'x',
  kPointer = 'p',
  kMode = 'o',
  kFd = 'f',
  kDirectory = 'D',  // where the path that follows starts
  kPath = 'P',
  kLinkTarget = 'T',  // a path that is stored, not followed
  kAddress = 'A',     // of a socket; the next argument is its length
  kAddressOut = 'B',  // the same, and the next argument points to its length
  kFdPairOut = '2',
  kAccessMode = 'a',
  kAccessFlags = 'e',
  kAtFlags = 't',
  kUnlinkFlags = 'U',
  kOpenFlags = 'O',
  kCreationMode = 'M',  // counts only if the flags before it create a file
  kFdFlags = 'c',
  kRenameFlags = 'N',
  kMountFlags = 'Q',
  kWhence = 'w',
  kFcntl = 'F',
  kFcntlValue = 'v',
  kIoctl = 'i',
  kLockOperation = 'L',
  kEpollOperation = 'E',
  kProtection = 'R',
  kMapFlags = 'm',
  kAdvice = 'V',
  kFamily = 'K',
  kSocketType = 'Y',
  kSocketFlags = 'y',
  kSocketLevel = 'J',
  kSocketOption = 'j',
  kMessageFlags = 'g',
  kShutdown = 'S',
  kSignal = 's',
  kMaskChange = 'h',
  kCloneFlags = 'C',
  kWaitOptions = 'W',
  kResource = 'r',
  kClock = 'k',
  kFutexOperation = 'X',
};

// The classes in the order of their bits.
inline constexpr auto kClassNames = std::to_array<std::string_view>(
    {"file", "desc", "network", "process", "signal", "ipc", "memory", "creds", "clock", "stat"});

inline constexpr int8_t kNone = -1;

// A file that a call acts on: a descriptor, a path, or a path that starts at a descriptor.
struct Operand {
  int8_t fd = kNone;    // an index in Signature::fds
  int8_t path = kNone;  // an index in Signature::copies
};

struct Signature {
  int32_t number = 0;
  std::string_view name;
  std::string_view arguments;  // an Arg for each
  Arg result = Arg::kLong;
  uint32_t classes = 0;

  // The positions of the arguments that are descriptors, and of those whose memory is worth having.
  std::array<int8_t, 2> fds = {kNone, kNone};
  std::array<int8_t, 2> copies = {kNone, kNone};
  std::array<Operand, 2> operands;

  Arg argument(size_t position) const { return static_cast<Arg>(arguments[position]); }
};

inline bool IsPath(Arg kind) { return kind == Arg::kPath || kind == Arg::kLinkTarget; }

// In the order of their numbers.
std::span<const Signature> AllSignatures();

// Null for a number that the table does not have.
const Signature* FindSignature(int64_t number);

// The errno that a call's result stands for, or 0.
inline int ErrnoOf(int64_t result) {
  constexpr int64_t kMaxErrno = 4095;
  return result < 0 && result >= -kMaxErrno ? static_cast<int>(-result) : 0;
}

// Above every errno that has a name.
inline constexpr int kErrnoLimit = 517;

// Such as "ENOENT", or "". That includes the codes of an interrupted call, such as "ERESTARTSYS".
std::string_view ErrnoName(int error);

// Whether the program does not see this code, but either EINTR or the same call made again.
bool IsRestart(int error);

}  // namespace tracerd::syscalls

#include "client/tracectl/syscalls/spelling.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "client/tracectl/output/escape.h"
#include "client/tracectl/syscalls/constants.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

using client::MissingReason;
using syscalls::Arg;

void AppendPointer(uint64_t address, TextBuffer& out) {
  address == 0 ? out.Append("NULL") : out.AppendHex(address);
}

void AppendDescriptor(int fd, const SystemCall::Text& path, TextBuffer& out) {
  out.AppendNumber(fd);
  if (!path.bytes.empty()) AppendBracketed(path.bytes, path.cut, out);
}

void AppendPath(const SystemCall::Text& path, TextBuffer& out) {
  if (path.missing == MissingReason::kNullPointer) return out.Append("NULL");
  if (path.missing != MissingReason::kNone) {
    return out.Append(fmt::format("<missing:{}>", Name(path.missing)));
  }
  AppendQuoted(path.bytes, out);
  if (path.cut) out.Append("...");
}

void AppendFcntlValue(int command, uint64_t value, TextBuffer& out) {
  if (command == F_SETFL) return AppendConstant(Arg::kOpenFlags, value, out);
  if (command == F_SETFD && value == FD_CLOEXEC) return out.Append("FD_CLOEXEC");
  const bool counts = command == F_DUPFD || command == F_DUPFD_CLOEXEC || command == F_SETPIPE_SZ;
  counts || value == 0 ? out.AppendNumber(static_cast<int>(value)) : out.AppendHex(value);
}

void AppendPlain(Arg kind, uint64_t value, TextBuffer& out) {
  switch (kind) {
    case Arg::kInt:
      return out.AppendNumber(static_cast<int32_t>(value));
    case Arg::kUnsigned:
      return out.AppendNumber(static_cast<uint32_t>(value));
    case Arg::kLong:
      return out.AppendNumber(static_cast<int64_t>(value));
    case Arg::kSize:
      return out.AppendNumber(value);
    case Arg::kHex:
      return value == 0 ? out.Append('0') : out.AppendHex(value);
    case Arg::kPointer:
      return AppendPointer(value, out);
    case Arg::kMode:
    case Arg::kCreationMode:
      return out.Append(fmt::format("{:#03o}", static_cast<uint16_t>(value)));
    default:
      return AppendConstant(kind, value, out);
  }
}

// Which of two the argument is.
size_t IndexIn(const std::array<int8_t, 2>& positions, size_t position) {
  return positions[0] == static_cast<int8_t>(position) ? 0 : 1;
}

}  // namespace

void AppendBracketed(std::string_view text, bool cut, TextBuffer& out) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '\\' && c != '>'; };
  out.Append('<');
  if (std::ranges::all_of(text, is_plain)) [[likely]] {
    out.Append(text);
  } else {
    // A socket's arrow is ours.
    const size_t arrow = text.starts_with('/') ? std::string_view::npos : text.find("->");
    std::string escaped;
    for (size_t i = 0; i < text.size(); ++i) {
      const bool closes = text[i] == '>' && (i == 0 || i - 1 != arrow);
      escaped += closes ? "\\x3e" : text[i] == '\\' ? "\\\\" : text.substr(i, 1);
    }
    out.Append(Printable(escaped));
  }
  out.Append(cut ? ">..." : ">");
}

size_t ArgumentCount(const SystemCall& call) {
  if (call.signature == nullptr) return syscalls::kMaxArguments;
  const size_t count = call.signature->arguments.size();
  if (count < 2 || !call.arguments) return count;
  const Arg last = call.signature->argument(count - 1);
  const auto before = static_cast<int>((*call.arguments)[count - 2]);
  const bool creates = (before & O_CREAT) != 0 || (before & O_TMPFILE) == O_TMPFILE;
  const bool unused = (last == Arg::kCreationMode && !creates) ||
                      (last == Arg::kFcntlValue && (before == F_GETFD || before == F_GETFL));
  return unused ? count - 1 : count;
}

void AppendArgument(const SystemCall& call, size_t position, TextBuffer& out) {
  const Arg kind = call.signature != nullptr ? call.signature->argument(position) : Arg::kHex;
  if (syscalls::IsPath(kind)) {
    const size_t index = IndexIn(call.signature->copies, position);
    return AppendPath(call.texts[SystemCall::kPath + index], out);
  }
  if (!call.arguments) return out.Append('?');
  const uint64_t value = (*call.arguments)[position];
  const auto before = static_cast<int>(position != 0 ? (*call.arguments)[position - 1] : 0);
  switch (kind) {
    case Arg::kFd:
    case Arg::kDirectory: {
      const auto& path = call.texts[SystemCall::kFdPath + IndexIn(call.signature->fds, position)];
      const auto fd = static_cast<int>(value);
      if (kind == Arg::kFd || fd != AT_FDCWD) return AppendDescriptor(fd, path, out);
      out.Append("AT_FDCWD");
      return path.bytes.empty() ? void() : AppendBracketed(path.bytes, path.cut, out);
    }
    case Arg::kAddress:
    case Arg::kAddressOut: {
      const SystemCall::Text& address = call.texts[SystemCall::kSocketAddress];
      return address.bytes.empty() ? AppendPointer(value, out) : AppendPath(address, out);
    }
    case Arg::kFdPairOut:
      if (!call.new_fds) return AppendPointer(value, out);
      return out.Append(fmt::format("[{}, {}]", (*call.new_fds)[0], (*call.new_fds)[1]));
    case Arg::kFcntlValue:
      return AppendFcntlValue(before, value, out);
    case Arg::kSocketOption:
      return AppendSocketOption(before, static_cast<uint32_t>(value), out);
    default:
      return AppendPlain(kind, value, out);
  }
}

std::string ErrorName(int error) {
  const std::string_view name = syscalls::ErrnoName(error);
  return name.empty() ? std::to_string(error) : std::string(name);
}

void AppendResult(const SystemCall& call, TextBuffer& out) {
  if (!call.result) return out.Append('?');
  if (const int error = call.error(); error != 0) {
    const bool restart = syscalls::IsRestart(error);
    const char* meaning = restart ? "Interrupted by a signal" : strerrordesc_np(error);
    out.Append(restart ? "? " : "-1 ");
    out.Append(ErrorName(error));
    out.Append(" (");
    out.Append(meaning != nullptr ? meaning : "Unknown error");
    return out.Append(')');
  }
  const SystemCall::Text& path = call.texts[SystemCall::kResultPath];
  if (!path.bytes.empty()) return AppendDescriptor(static_cast<int>(*call.result), path, out);
  const Arg kind = call.signature != nullptr ? call.signature->result : Arg::kLong;
  AppendPlain(kind == Arg::kFd ? Arg::kLong : kind, *call.result, out);
}

}  // namespace tracerd::tracectl

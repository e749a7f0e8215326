#include "daemon/syscalls/row.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cerrno>

#include "daemon/syscalls/effects.h"
#include "daemon/syscalls/sockets.h"

namespace tracerd::syscalls {
namespace {

// For a descriptor, it is the call that opened it whose entry was not seen.
constexpr uint8_t kNotSeen = v1::MISSING_REASON_ENTRY_NOT_SEEN;

v1::Type& AddField(event::Fields& fields, const std::string& name, v1::Kind kind, uint32_t size = 0,
                   v1::Display display = v1::DISPLAY_UNSPECIFIED) {
  v1::Field& field = *fields.Add();
  field.set_name(name);
  v1::Type& type = *field.mutable_type();
  type.set_kind(kind);
  type.set_size(size);
  type.set_display(display);
  return type;
}

void AddName(v1::Type& type, std::string_view name, int64_t value) {
  v1::NamedValue& named = *type.add_names();
  named.set_name(std::string(name));
  named.set_value(value);
}

event::Cell Text(const Description* description, std::string Description::*which) {
  if (description == nullptr) return {.status = kNotSeen};
  return {.bytes = description->*which,
          .status = description->cut ? event::kTruncated : event::kWhole};
}

// Whether an unknown descriptor may just be closed, and so has no path that could be missing.
bool MayBeClosed(const Call& call, size_t index) {
  return call.fds[index] == nullptr &&
         (call.result == -EBADF ||
          (index == 1 && (call.number == SYS_dup2 || call.number == SYS_dup3)));
}

}  // namespace

event::Fields EventFields() {
  event::Fields fields;
  v1::Type& name = AddField(fields, "name", v1::KIND_ENUM, 4);
  for (const Signature& call : AllSignatures()) AddName(name, call.name, call.number);
  AddField(fields, "number", v1::KIND_INT, 4);
  v1::Type& classes = AddField(fields, "class", v1::KIND_UINT, 2, v1::DISPLAY_FLAGS);
  for (size_t i = 0; i < kClassNames.size(); ++i) AddName(classes, kClassNames[i], int64_t{1} << i);
  for (size_t i = 0; i < kMaxArguments; ++i) {
    AddField(fields, "arg" + std::to_string(i), v1::KIND_UINT, 8, v1::DISPLAY_HEX);
  }
  AddField(fields, "result", v1::KIND_INT, 8);
  v1::Type& error = AddField(fields, "errno", v1::KIND_ENUM, 2);
  for (int i = 1; i < kErrnoLimit; ++i) {
    if (!ErrnoName(i).empty()) AddName(error, ErrnoName(i), i);
  }
  AddField(fields, "duration", v1::KIND_UINT, 8, v1::DISPLAY_DURATION);
  for (const char* text :
       {"path", "path2", "fd_path", "fd2_path", "file", "file2", "result_path", "socket_address"}) {
    AddField(fields, text, v1::KIND_STRING);
  }
  v1::Type& element = *AddField(fields, "new_fds", v1::KIND_ARRAY).mutable_element();
  element.set_kind(v1::KIND_INT);
  element.set_size(sizeof(int));
  return fields;
}

bool UsesDescriptor(const Call& call, size_t index) {
  const int8_t position = call.signature->fds[index];
  if (position == kNone) return false;
  const int fd = call.IntArgument(position);
  if (fd < 0) return fd == AT_FDCWD && call.signature->argument(position) == Arg::kDirectory;
  return call.number != SYS_mmap || (call.arguments[3] & MAP_ANONYMOUS) == 0;
}

void Row::FillNumbers(const Call& call) {
  cells_[kNumber].bits = static_cast<int32_t>(call.number);
  if (call.signature != nullptr) {
    cells_[kName].bits = call.signature->number;
    cells_[kClass].bits = call.signature->classes;
  } else {
    cells_[kName].status = cells_[kClass].status = v1::MISSING_REASON_UNSUPPORTED;
  }
  for (size_t i = 0; i < kMaxArguments; ++i) {
    cells_[kArguments + i] = call.has_arguments ? event::Cell{.bits = call.arguments[i]}
                                                : event::Cell{.status = kNotSeen};
  }
  if (!call.result) {
    cells_[kResult].status = cells_[kDuration].status = v1::MISSING_REASON_NOT_IN_SCOPE;
    return;
  }
  cells_[kResult].bits = *call.result;
  cells_[kErrno].bits = ErrnoOf(*call.result);
  cells_[kDuration] = call.entry_ns != 0 ? event::Cell{.bits = call.exit_ns - call.entry_ns}
                                         : event::Cell{.status = kNotSeen};
}

void Row::FillCopy(const Call& call, size_t index) {
  const int8_t position = call.signature->copies[index];
  if (position == kNone) return;
  const Arg kind = call.signature->argument(position);
  const Copy& copy = call.copies[index];
  const bool is_output = kind == Arg::kAddressOut || kind == Arg::kFdPairOut;
  if (is_output && (!call.result || call.failed())) return;
  event::Cell& cell = cells_[IsPath(kind)              ? kPaths + index
                             : kind == Arg::kFdPairOut ? size_t{kNewFds}
                                                       : size_t{kSocketAddress}];
  if (copy.present()) {
    cell = {.bytes = copy.bytes, .status = *copy.status};
    if (&cell == &cells_[kSocketAddress]) cell.bytes = address_ = FormatAddress(copy.bytes);
  } else if (!call.has_arguments) {
    cell.status = kNotSeen;
  } else if (call.arguments[position] == 0) {
    if (IsPath(kind)) cell.status = v1::MISSING_REASON_NULL_POINTER;
  } else {
    cell.status = copy.status.value_or(IsPath(kind) ? v1::MISSING_REASON_EMPTY_OR_UNREADABLE
                                                    : v1::MISSING_REASON_UNSUPPORTED);
  }
}

void Row::FillFile(const Call& call, size_t index) {
  const Operand operand = call.signature->operands[index];
  event::Cell& cell = cells_[kFiles + index];
  if (operand.fd == kNone && operand.path == kNone) return;
  if (!call.has_arguments) {
    cell.status = kNotSeen;
  } else if (operand.path == kNone) {
    if (!UsesDescriptor(call, operand.fd) || MayBeClosed(call, operand.fd)) return;
    cell = Text(call.fds[operand.fd].get(), &Description::file);
  } else if (ResolveOperand(call, operand, resolved_[index])) {
    cell = Text(&resolved_[index], &Description::file);
  } else {
    const event::Cell& path = cells_[kPaths + operand.path];
    cell.status = path.missing() ? path.status : kNotSeen;
  }
}

void Row::FillResultPath(const Thread& thread) {
  const auto& slots = thread.descriptors->slots;
  const auto slot = slots.find(static_cast<int>(*thread.call.result));
  cells_[kResultPath] =
      Text(slot != slots.end() ? slot->second.description.get() : nullptr, &Description::shown);
}

std::span<const event::Cell> Row::Fill(const Thread& thread) {
  const Call& call = thread.call;
  cells_.fill({});
  FillNumbers(call);
  if (call.signature == nullptr) {
    cells_[kFiles].status = v1::MISSING_REASON_UNSUPPORTED;
    return cells_;
  }
  for (size_t i = 0; i < 2; ++i) {
    FillCopy(call, i);
    if (call.signature->fds[i] == kNone) continue;
    if (!call.has_arguments || (UsesDescriptor(call, i) && !MayBeClosed(call, i))) {
      cells_[kFdPaths + i] = Text(call.fds[i].get(), &Description::shown);
    }
  }
  for (size_t i = 0; i < 2; ++i) FillFile(call, i);
  if (ReturnsDescriptor(call)) FillResultPath(thread);
  return cells_;
}

}  // namespace tracerd::syscalls

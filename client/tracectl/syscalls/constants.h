// The names of the flags and values that system calls take, from the system's headers.

#pragma once

#include <cstdint>
#include <string>

#include "client/tracectl/output/text_buffer.h"
#include "lib/syscalls/table.h"

namespace tracerd::tracectl {

// Such as "O_RDONLY|O_CLOEXEC". What has no name is a number.
void AppendConstant(syscalls::Arg kind, uint64_t value, TextBuffer& out);

void AppendSocketOption(int level, uint32_t option, TextBuffer& out);

// "SIGTERM", "SIGRT_2", or the number.
std::string SignalName(int signal);

// What a `si_code` says of the cause, such as "SI_USER" or "SEGV_MAPERR", or the number.
std::string SignalCodeName(int signal, int code);

}  // namespace tracerd::tracectl

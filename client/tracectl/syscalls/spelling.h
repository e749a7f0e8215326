// A system call's arguments and result in strace's style. What a traced program chose is escaped.

#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "client/tracectl/output/text_buffer.h"
#include "client/tracectl/syscalls/call.h"

namespace tracerd::tracectl {

// Leaves out a last argument that the others make meaningless.
size_t ArgumentCount(const SystemCall& call);

// Such as `3</etc/hosts>`, `"a.txt"` or `O_RDONLY|O_CLOEXEC`, or `?` if it was not seen.
void AppendArgument(const SystemCall& call, size_t position, TextBuffer& out);

// Such as `174`, `3</etc/hosts>` or `-1 ENOENT (No such file or directory)`.
void AppendResult(const SystemCall& call, TextBuffer& out);

// "ENOENT", or the number.
std::string ErrorName(int error);

// In angle brackets, with what could end them or reach a terminal as \xNN.
void AppendBracketed(std::string_view text, bool cut, TextBuffer& out);

}  // namespace tracerd::tracectl

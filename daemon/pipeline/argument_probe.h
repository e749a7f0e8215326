// Captures the arguments of each new program, which may be gone before /proc can be asked. It is a
// uprobe on the first instruction of the machine's dynamic loader, where they top the stack.

#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "daemon/kernel/group.h"
#include "daemon/pipeline/process_table.h"

namespace tracerd::pipeline {

absl::StatusOr<std::unique_ptr<kernel::Definition>> DefineArgumentProbe(kernel::Group& group);

std::optional<Cmdline> DecodeArguments(const tracefs::Format& format, std::string_view raw);

}  // namespace tracerd::pipeline

// Wall-clock time, as the daemon's machine has it.

#pragma once

#include <chrono>

namespace tracerd::client {

using Time = std::chrono::sys_time<std::chrono::nanoseconds>;

}  // namespace tracerd::client

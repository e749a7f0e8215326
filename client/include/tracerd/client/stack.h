// Call stacks. They point into their Batch, and stay valid while any copy of it lives.

#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace tracerd::client {

// How much of its call stack an event has.
enum class StackMode : uint8_t {
  kNone,   // except that a sample has its innermost frame
  kLeaf,   // the innermost frame, with the functions into which it is inlined
  kWhole,  // kernel and user frames, out to the start of the thread
};

// Why a stack lacks its outer frames.
enum class StackCut : uint8_t {
  kNone,          // it has all that were asked for
  kSize,          // they lay beyond Subscription::stack_bytes
  kDepth,         // it has reached the limit on frames
  kNoUnwindData,  // nothing tells where the outermost frame's caller is
  kNoFile,        // the outermost frame's file could not be read
  kDropped,       // given up under load; there may be no frame at all
};

// One function in a stack. Its text need not be UTF-8, and is empty where it is not known.
struct Frame {
  std::string_view function;  // demangled, without its parameters
  std::string_view file;      // the source file
  std::string_view module;    // the path of a program or library, "[kernel]", "[vdso]" or "[jit]"
  std::string_view build_id;  // of the module, in hexadecimal
  uint64_t address = 0;       // of the instruction, which for a caller is the return address
  uint64_t offset = 0;        // of that address in the module's file
  uint32_t line = 0;          // that was running, or that of the call; 0 if it is not known
  bool inlined = false;       // into the next frame, which has the same address
  bool kernel = false;
};

struct Stack {
  std::span<const Frame> frames;  // the innermost first, so the kernel's come before the user's
  StackCut cut = StackCut::kNone;
};

// The stable lower-case word of tracectl's JSON, such as "size" or "dropped".
std::string_view Name(StackCut cut);

}  // namespace tracerd::client

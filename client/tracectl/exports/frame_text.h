// A stack as a list of texts, for formats that have no stacks of their own.

#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include "tracerd/client/stack.h"

namespace tracerd::tracectl {

// The innermost first, each as "parse at http.c:212" or "0x1139 in /bin/prog". A last one in
// brackets says why the stack is cut.
inline std::vector<std::string> FrameTexts(const client::Stack& stack) {
  std::vector<std::string> texts;
  for (const client::Frame& frame : stack.frames) {
    std::string& text = texts.emplace_back(frame.function);
    if (text.empty()) text = fmt::format("{:#x}", frame.offset != 0 ? frame.offset : frame.address);
    if (frame.line != 0) {
      text += fmt::format(" at {}:{}", frame.file, frame.line);
    } else if (!frame.module.empty()) {
      text += fmt::format(" in {}", frame.module);
    }
  }
  if (stack.cut != client::StackCut::kNone)
    texts.push_back(fmt::format("[cut: {}]", Name(stack.cut)));
  return texts;
}

}  // namespace tracerd::tracectl

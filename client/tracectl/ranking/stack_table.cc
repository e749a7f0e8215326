#include "client/tracectl/ranking/stack_table.h"

#include <fmt/format.h>

#include "lib/base/text.h"

namespace tracerd::tracectl {

const client::Stack* StackTable::Keep(const client::Event& event) {
  if (event.stack() == nullptr) return nullptr;
  const client::Stack*& kept = of_batch_[event.stack_index()];
  if (kept == nullptr) kept = Find(*event.stack());
  return kept;
}

const client::Stack* StackTable::Find(const client::Stack& stack) {
  Content content(stack.cut, {});
  for (const client::Frame& frame : stack.frames) {
    content.second.emplace_back(Intern(frame.function).data(), Intern(frame.module).data(),
                                frame.offset != 0 ? frame.offset : frame.address);
  }
  if (const auto found = by_content_.find(content); found != by_content_.end())
    return found->second;
  if (kept_.size() == kMaxKeptStacks) {
    full_ = true;
    return nullptr;
  }
  Kept& kept = kept_.emplace_back();
  for (client::Frame frame : stack.frames) {
    for (std::string_view* text : {&frame.function, &frame.file, &frame.module, &frame.build_id}) {
      *text = Intern(*text);
    }
    kept.frames.push_back(frame);
  }
  kept.stack = {kept.frames, stack.cut};
  return by_content_[content] = &kept.stack;
}

std::string FrameName(const client::Frame& frame) {
  if (!frame.function.empty()) return std::string(frame.function);
  if (frame.module.empty() || frame.offset == 0) return fmt::format("{:#x}", frame.address);
  return fmt::format("{}+{:#x}", frame.module.substr(frame.module.rfind('/') + 1), frame.offset);
}

JsonObject FrameJson(const client::Frame& frame) {
  return JsonObject().AddIfSet("function", frame.function).AddIfSet("line", frame.line);
}

void AddStack(const client::Stack* stack, Label& label) {
  if (stack == nullptr) return;
  std::vector<JsonObject> frames;
  for (const client::Frame& frame : stack->frames) {
    frames.push_back(FrameJson(frame));
    label.below += "        " + Printable(FrameName(frame)) + "\n";
  }
  label.record.Add("stack", frames);
}

}  // namespace tracerd::tracectl

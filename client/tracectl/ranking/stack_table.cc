#include "client/tracectl/ranking/stack_table.h"

#include "client/tracectl/output/stack_format.h"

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

void AddStack(const client::Stack* stack, Label& label) {
  if (stack == nullptr) return;
  std::vector<JsonObject> frames;
  for (const client::Frame& frame : stack->frames) frames.push_back(FrameRecord(frame));
  label.record.Add("stack", frames);
  if (stack->cut != client::StackCut::kNone) label.record.Add("stack_cut", Name(stack->cut));
  label.below = StackText(*stack);
}

}  // namespace tracerd::tracectl

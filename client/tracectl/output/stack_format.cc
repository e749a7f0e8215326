#include "client/tracectl/output/stack_format.h"

#include <fmt/format.h>

#include <map>
#include <tuple>

#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

std::string_view Cause(client::StackCut cut) {
  switch (cut) {
    case client::StackCut::kSize:
      return "the rest was not copied; see --stack-size";
    case client::StackCut::kDepth:
      return "too many frames";
    case client::StackCut::kNoUnwindData:
      return "no unwind data";
    case client::StackCut::kNoFile:
      return "its file could not be read";
    case client::StackCut::kDropped:
      return "dropped under load";
    default:
      return "for a reason that this tracectl does not know";
  }
}

std::string FrameLine(const client::Frame& frame) {
  const std::string where = frame.inlined ? "inlined" : Printable(frame.module);
  return fmt::format("\t{:>16x} {}{}\n", frame.address, FrameText(frame),
                     where.empty() ? "" : " (" + where + ")");
}

std::string CutLine(client::StackCut cut) {
  return cut == client::StackCut::kNone ? ""
                                        : fmt::format("\t{:>16} [stack cut: {}]\n", "", Cause(cut));
}

// Most frames are in many of a batch's stacks, and then have the very same texts.
class FrameCache {
 public:
  explicit FrameCache(std::string (*format)(const client::Frame&)) : format_(format) {}

  const std::string& Of(const client::Frame& frame) {
    const auto [entry, is_new] =
        texts_.try_emplace({frame.address, frame.offset, frame.function.data(), frame.file.data(),
                            frame.module.data(), frame.line, frame.inlined});
    if (is_new) entry->second = format_(frame);
    return entry->second;
  }

 private:
  using Key = std::tuple<uint64_t, uint64_t, const void*, const void*, const void*, uint32_t, bool>;

  std::string (*format_)(const client::Frame&);
  std::map<Key, std::string> texts_;
};

}  // namespace

std::string FrameText(const client::Frame& frame) {
  std::string text = frame.function.empty() ? "[unknown]" : Printable(frame.function);
  if (frame.function.empty() && frame.offset != 0) text += fmt::format(" +{:#x}", frame.offset);
  if (!frame.file.empty()) text += " at " + Printable(frame.file);
  if (!frame.file.empty() && frame.line != 0) text += fmt::format(":{}", frame.line);
  return text;
}

JsonObject FrameRecord(const client::Frame& frame) {
  JsonObject object;
  object.AddIfSet("function", std::string(frame.function))
      .AddIfSet("file", std::string(frame.file))
      .AddIfSet("line", frame.line)
      .AddIfSet("inlined", frame.inlined)
      .AddIfSet("kernel", frame.kernel)
      .AddIfSet("module", std::string(frame.module))
      .Add("address", fmt::format("{:#x}", frame.address));
  if (frame.offset != 0) object.Add("offset", fmt::format("{:#x}", frame.offset));
  return object;
}

std::string StackText(const client::Stack& stack) {
  std::string text;
  for (const client::Frame& frame : stack.frames) text += FrameLine(frame);
  return text + CutLine(stack.cut);
}

std::vector<std::string> StackTexts(const client::Batch& batch) {
  FrameCache lines(FrameLine);
  std::vector<std::string> texts;
  for (const client::Stack& stack : batch.stacks()) {
    std::string& text = texts.emplace_back();
    for (const client::Frame& frame : stack.frames) text += lines.Of(frame);
    text += CutLine(stack.cut);
  }
  return texts;
}

std::vector<std::string> StackMembers(const client::Batch& batch) {
  FrameCache objects([](const client::Frame& frame) { return FrameRecord(frame).Text(); });
  std::vector<std::string> texts;
  for (const client::Stack& stack : batch.stacks()) {
    std::string& text = texts.emplace_back(R"(,"stack":[)");
    for (const client::Frame& frame : stack.frames) {
      if (&frame != stack.frames.data()) text += ',';
      text += objects.Of(frame);
    }
    text += ']';
    if (stack.cut != client::StackCut::kNone) {
      text += fmt::format(R"(,"stack_cut":"{}")", Name(stack.cut));
    }
  }
  return texts;
}

}  // namespace tracerd::tracectl

// Calls as indented text. A call's first line is written only once it is known to be needed: when
// it makes a call that is shown, or has taken long. Otherwise the whole call is one line.

#include <fmt/format.h>

#include <algorithm>

#include "client/tracectl/calls/views.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

// Deeper levels are numbered instead of indented.
constexpr size_t kDeepestIndent = 40;

std::string_view RemarkOn(const Call& call) {
  if (!call.entered) return "  /* entry not seen */";
  switch (call.ending) {
    case Ending::kNoReturn:
      return "  /* no return */";
    case Ending::kUnfinished:
      return "  /* unfinished */";
    case Ending::kLost:
      return "  /* events lost */";
    case Ending::kInlined:
      return "  /* inlined */";
    case Ending::kJumped:
      return "  /* tail call */";
    default:
      return "";
  }
}

std::string DurationOf(const Call& call) {
  if (call.duration_ns() == 0) return "";
  return (call.ending == Ending::kReturned ? "" : ">") + FormatDuration(call.duration_ns());
}

class CallTree : public CallView {
 public:
  CallTree(const CallFilter& filter, TextBuffer& out) : filter_(filter), out_(out) {}

  void Prepare(const client::Batch& batch) override { fields_->Prepare(batch); }

  FieldTexts Describe(const client::Event& event, size_t skipped) override {
    return fields_->Format(event, skipped);
  }

  void OnLeave(CallStack& stack) override {
    const Call& call = stack.calls.back();
    if (!call.shown && !filter_.Accepts(stack)) return;
    const size_t depth = stack.calls.size() - 1;
    Open(stack, depth);
    BeginLine(stack, depth, DurationOf(call));
    if (call.shown || !call.entered) {
      out_.Append("} ");
      out_.Append(Printable(call.function->short_name));
    } else {
      AppendCall(call);
    }
    if (std::string_view results = call.results.values; !results.empty()) {
      constexpr std::string_view kUnnamed = "retval=";
      if (results.starts_with(kUnnamed)) results.remove_prefix(kUnnamed.size());
      out_.Append(" = ");
      out_.Append(results);
    }
    out_.Append(RemarkOn(call));
    out_.Append('\n');
  }

  void OnWaiting(CallStack& stack, client::Time before) override {
    const auto young =
        std::ranges::upper_bound(stack.calls, before - filter_.slower_than, {}, &Call::time);
    Open(stack, std::min<uint64_t>(young - stack.calls.begin(), filter_.depth));
  }

 private:
  // Writes the first lines of the outermost `count` calls, where that is yet to be done.
  void Open(CallStack& stack, size_t count) {
    size_t depth = count;
    while (depth > 0 && !stack.calls[depth - 1].shown) --depth;
    for (; depth < count; ++depth) {
      stack.calls[depth].shown = true;
      BeginLine(stack, depth, "");
      AppendCall(stack.calls[depth]);
      out_.Append(" {\n");
    }
  }

  void BeginLine(const CallStack& stack, size_t depth, std::string_view duration) {
    const client::Task& task = stack.task;
    const std::string ids = stack.goroutine != 0
                                ? fmt::format("{}/g{:x}", task.pid, stack.goroutine)
                            : task.pid == task.tid ? std::to_string(task.pid)
                                                   : fmt::format("{}/{}", task.pid, task.tid);
    const std::string head = fmt::format("{}{}{:>16} {:>7}", task.host,
                                         task.host.empty() ? "" : " ", Printable(task.comm), ids);
    // The column only grows, so that the threads' trees stay aligned.
    head_width_ = std::max(head_width_, head.size());
    out_.Append(fmt::format("{:<{}} {:>10} | {:{}}", head, head_width_, duration, "",
                            2 * std::min(depth, kDeepestIndent)));
    if (depth > kDeepestIndent) out_.Append(fmt::format("[{}] ", depth));
  }

  void AppendCall(const Call& call) {
    out_.Append(Printable(call.function->short_name));
    out_.Append('(');
    out_.Append(call.arguments.values);
    out_.Append(')');
  }

  const CallFilter filter_;
  TextBuffer& out_;
  const std::unique_ptr<FieldFormatter> fields_ = MakeTextFieldFormatter();
  size_t head_width_ = 0;
};

}  // namespace

std::unique_ptr<CallView> MakeCallTree(const CallFilter& filter, TextBuffer& out) {
  return std::make_unique<CallTree>(filter, out);
}

}  // namespace tracerd::tracectl

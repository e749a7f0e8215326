// One line of text for each call, signal and fault.

#include <fmt/format.h>

#include <string>
#include <vector>

#include "client/tracectl/output/task_text.h"
#include "client/tracectl/syscalls/constants.h"
#include "client/tracectl/syscalls/spelling.h"
#include "client/tracectl/syscalls/view.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

class Lines final : public SystemCallView {
 public:
  explicit Lines(TextBuffer& out) : out_(out) {}

  void Prepare(const client::Batch& batch) override {
    tasks_.clear();
    for (const client::Task& task : batch.tasks()) {
      tasks_.push_back({TaskHead(task), TaskTail(task)});
    }
  }

  void Add(const client::Event& event, const SystemCall& call) override {
    Begin(event);
    call.signature != nullptr ? out_.Append(call.signature->name) : out_.Append(call.Name());
    out_.Append('(');
    for (size_t i = 0, count = ArgumentCount(call); i < count; ++i) {
      if (i != 0) out_.Append(", ");
      AppendArgument(call, i, out_);
    }
    out_.Append(") = ");
    AppendResult(call, out_);
    if (call.duration_ns) {
      out_.Append(" <");
      AppendSeconds(*call.duration_ns);
      out_.Append('>');
    }
    End(event);
  }

  void Add(const client::Event& event, const Delivery& delivery) override {
    Begin(event);
    out_.Append(delivery.is_end() ? "+++ ended by a fatal signal, or with its process +++"
                                  : fmt::format("--- {} ({}) ---", SignalName(delivery.signal),
                                                SignalCodeName(delivery.signal, delivery.code)));
    End(event);
  }

  void Add(const client::Event& event, const PageFault& fault) override {
    Begin(event);
    out_.Append(fault.major ? "major fault in " : "minor fault in ");
    const bool named = fault.frame != nullptr && !fault.frame->function.empty();
    named ? out_.Append(Printable(fault.frame->function)) : out_.AppendHex(fault.ip);
    out_.Append(" at ");
    out_.AppendHex(fault.address);
    if (!fault.file.bytes.empty()) AppendBracketed(fault.file.bytes, fault.file.cut, out_);
    if (fault.offset) {
      out_.Append(" offset ");
      out_.AppendHex(*fault.offset);
    }
    End(event);
  }

 private:
  struct TaskText {
    std::string head;
    std::string tail;
  };

  void AppendSeconds(uint64_t ns) {
    out_.AppendNumber(ns / kNsPerSecond);
    out_.Append('.');
    out_.AppendDigits<6>(ns % kNsPerSecond / 1000);
  }

  void Begin(const client::Event& event) {
    out_.Append(tasks_[event.task_index()].head);
    if (event.cpu() >= 1000) out_.AppendNumber(event.cpu() / 1000);
    out_.AppendDigits<3>(event.cpu());
    out_.Append("] ");
    AppendSeconds(event.mono_ns());
    out_.Append(": ");
  }

  void End(const client::Event& event) { out_.Append(tasks_[event.task_index()].tail); }

  TextBuffer& out_;
  std::vector<TaskText> tasks_;
};

}  // namespace

std::unique_ptr<SystemCallView> MakeSystemCallLines(TextBuffer& out) {
  return std::make_unique<Lines>(out);
}

}  // namespace tracerd::tracectl

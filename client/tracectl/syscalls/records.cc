// One JSON record for each call, signal and fault. docs/syscalls.md describes the keys.

#include <fmt/format.h>

#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "client/tracectl/output/escape.h"
#include "client/tracectl/output/json.h"
#include "client/tracectl/output/task_text.h"
#include "client/tracectl/syscalls/constants.h"
#include "client/tracectl/syscalls/spelling.h"
#include "client/tracectl/syscalls/view.h"

namespace tracerd::tracectl {
namespace {

using client::MissingReason;

class Records final : public SystemCallView {
 public:
  Records(bool quote_int64, TextBuffer& out) : quote_int64_(quote_int64), out_(out) {}

  void Prepare(const client::Batch& batch) override {
    tasks_.clear();
    for (const client::Task& task : batch.tasks()) {
      TaskText& text = tasks_.emplace_back(TaskText{TaskJson(task).members()});
      for (const auto& [key, reason] : task.missing) text.notes.missing.Add(key, Name(reason));
      text.notes.truncated = task.truncated;
    }
  }

  void Add(const client::Event& event, const SystemCall& call) override {
    Begin("syscall", event);
    Word("name", call.Name());
    Key("number");
    out_.AppendNumber(call.number);
    AddArguments(call);
    if (call.result) Wide("result", call.error() != 0 ? -1 : *call.result);
    if (call.error() != 0) Word("errno", ErrorName(call.error()));
    if (call.duration_ns) {
      Wide("duration_ns", *call.duration_ns);
    } else if (call.result) {
      notes_.missing.Add("duration_ns", Name(MissingReason::kEntryNotSeen));
    }
    for (size_t i = 0; i < call.texts.size(); ++i) Text(kTextFields[i], call.texts[i]);
    End();
  }

  void Add(const client::Event& event, const Delivery& delivery) override {
    Begin(delivery.is_end() ? "killed" : "signal", event);
    if (!delivery.is_end()) {
      Word("signal", SignalName(delivery.signal));
      Word("code", SignalCodeName(delivery.signal, delivery.code));
    }
    End();
  }

  void Add(const client::Event& event, const PageFault& fault) override {
    Begin("fault", event);
    Word("kind", fault.major ? "major" : "minor");
    Word("ip", fmt::format("{:#x}", fault.ip));
    if (fault.frame != nullptr) {
      Text("function", {fault.frame->function});
      Text("module", {fault.frame->module});
    }
    Word("address", fmt::format("{:#x}", fault.address));
    Text("file", fault.file);
    if (fault.offset) Wide("offset", *fault.offset);
    End();
  }

 private:
  struct Notes {
    JsonObject missing;
    std::vector<std::string> truncated;
    JsonObject raw;
  };
  struct TaskText {
    std::string members;
    Notes notes;
  };

  void Key(std::string_view key) {
    out_.Append(",\"");
    out_.Append(key);
    out_.Append("\":");
  }

  void Word(std::string_view key, std::string_view word) {
    Key(key);
    AppendJsonString(word, out_);
  }

  template <typename T>
  void Wide(std::string_view key, T number) {
    Key(key);
    if (quote_int64_) out_.Append('"');
    out_.AppendNumber(number);
    if (quote_int64_) out_.Append('"');
  }

  void Text(std::string_view key, const SystemCall::Text& text) {
    if (text.missing != MissingReason::kNone) notes_.missing.Add(key, Name(text.missing));
    if (text.bytes.empty()) return;
    if (text.cut) notes_.truncated.emplace_back(key);
    Key(key);
    if (AppendJsonString(text.bytes, out_)) return;
    notes_.raw.Add(key, absl::Base64Escape({text.bytes.data(), text.bytes.size()}));
  }

  void AddArguments(const SystemCall& call) {
    if (!call.arguments) {
      notes_.missing.Add("args", Name(MissingReason::kEntryNotSeen));
      return;
    }
    Key("args");
    out_.Append('[');
    for (size_t i = 0, count = ArgumentCount(call); i < count; ++i) {
      if (i != 0) out_.Append(',');
      argument_.Clear();
      AppendArgument(call, i, argument_);
      AppendJsonString(argument_.view(), out_);
    }
    out_.Append(']');
  }

  void Begin(std::string_view type, const client::Event& event) {
    const TaskText& task = tasks_[event.task_index()];
    notes_ = task.notes;
    out_.Append(R"({"type":)");
    AppendJsonString(type, out_);
    Word("time", FormatTime(event.time()));
    Wide("mono_ns", event.mono_ns());
    Key("cpu");
    out_.AppendNumber(event.cpu());
    out_.Append(',');
    out_.Append(task.members);
  }

  void End() {
    JsonObject rest;
    rest.AddIfSet("missing", notes_.missing)
        .AddIfSet("truncated", notes_.truncated)
        .AddIfSet("raw", notes_.raw);
    if (!rest.empty()) out_.Append(',');
    out_.Append(rest.members());
    out_.Append("}\n");
  }

  const bool quote_int64_;
  TextBuffer& out_;
  std::vector<TaskText> tasks_;
  Notes notes_;
  TextBuffer argument_;
};

}  // namespace

std::unique_ptr<SystemCallView> MakeSystemCallRecords(bool quote_int64, TextBuffer& out) {
  return std::make_unique<Records>(quote_int64, out);
}

}  // namespace tracerd::tracectl

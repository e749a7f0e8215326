// Calls as JSON records, each written when its call ends.

#include <fmt/format.h>

#include "client/tracectl/calls/views.h"
#include "client/tracectl/output/json.h"

namespace tracerd::tracectl {
namespace {

class CallRecords : public CallView {
 public:
  CallRecords(const CallFilter& filter, bool quote_int64, TextBuffer& out)
      : filter_(filter),
        quote_int64_(quote_int64),
        out_(out),
        fields_(MakeJsonFieldFormatter(quote_int64)) {}

  void Prepare(const client::Batch& batch) override { fields_->Prepare(batch); }

  FieldTexts Describe(const client::Event& event, size_t skipped) override {
    return fields_->Format(event, skipped);
  }

  void OnLeave(CallStack& stack) override {
    if (!filter_.Accepts(stack)) return;
    const Call& call = stack.calls.back();
    out_.Append('{');
    out_.Append(Head(stack).members());
    if (call.entered) AppendKey(R"(,"arguments":{)", call.arguments.values, "", "}");
    if (call.ending == Ending::kReturned)
      AppendKey(R"(,"results":{)", call.results.values, "", "}");
    AppendNotes(R"(,"missing":{)", call, &FieldTexts::missing, "}");
    AppendNotes(R"(,"truncated":[)", call, &FieldTexts::truncated, "]");
    AppendNotes(R"(,"raw":{)", call, &FieldTexts::raw, "}");
    out_.Append("}\n");
  }

 private:
  JsonObject Head(const CallStack& stack) const {
    const Call& call = stack.calls.back();
    const size_t depth = stack.calls.size() - 1;
    const uint64_t mono_ns = call.entered ? call.begin_ns : call.end_ns;
    JsonObject record("call");
    record.Add("function", call.function->name)
        .Add("time", call.time)
        .AddInt64("mono_ns", mono_ns, quote_int64_)
        .AddIfSet("host", stack.task.host)
        .Add("pid", stack.task.pid)
        .Add("tid", stack.task.tid)
        .Add("comm", stack.task.comm);
    if (stack.goroutine != 0) record.Add("goroutine", fmt::format("{:#x}", stack.goroutine));
    record.Add("id", call.id);
    if (depth != 0) record.Add("parent_id", stack.calls[depth - 1].id);
    record.Add("depth", depth).Add("end", call.entered ? Name(call.ending) : "entry_not_seen");
    if (call.is_instant() || (!call.entered && call.duration_ns() == 0)) return record;
    if (call.ending != Ending::kReturned) return record.Add("at_least_ns", call.duration_ns());
    record.Add("duration_ns", call.duration_ns());
    return call.entered ? record.Add("self_ns", call.self_ns()) : record;
  }

  void AppendKey(std::string_view opening, std::string_view first, std::string_view second,
                 std::string_view closing) {
    out_.Append(opening);
    out_.Append(first);
    if (!first.empty() && !second.empty()) out_.Append(',');
    out_.Append(second);
    out_.Append(closing);
  }

  void AppendNotes(std::string_view opening, const Call& call, std::string FieldTexts::*notes,
                   std::string_view closing) {
    const std::string &first = call.arguments.*notes, &second = call.results.*notes;
    if (!first.empty() || !second.empty()) AppendKey(opening, first, second, closing);
  }

  const CallFilter filter_;
  const bool quote_int64_;
  TextBuffer& out_;
  const std::unique_ptr<FieldFormatter> fields_;
};

}  // namespace

std::unique_ptr<CallView> MakeCallRecords(const CallFilter& filter, bool quote_int64,
                                          TextBuffer& out) {
  return std::make_unique<CallRecords>(filter, quote_int64, out);
}

}  // namespace tracerd::tracectl

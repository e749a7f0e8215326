// Events as JSON objects, one to a line. docs/tracectl.md describes the keys.

#include <array>

#include "absl/strings/escaping.h"
#include "client/tracectl/output/escape.h"
#include "client/tracectl/output/event_formatter.h"
#include "client/tracectl/output/field_format.h"
#include "client/tracectl/output/field_formatter.h"
#include "client/tracectl/output/json.h"
#include "client/tracectl/output/stack_format.h"
#include "client/tracectl/output/task_text.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

using client::Kind;
using client::MissingReason;
using client::Value;

// The keys after "fields", which say more about some values.
enum Note : uint8_t { kMissing, kTruncated, kRaw, kNoteCount };

// Collects those keys' entries for one event.
class Notes {
 public:
  // `path` is a JSON string. `word` needs no escaping.
  void Add(Note note, std::string_view path, std::string_view word = "") {
    TextBuffer& entries = entries_[note];
    if (!entries.empty()) entries.Append(',');
    entries.Append(path);
    if (note == kTruncated) return;
    entries.Append(":\"");
    entries.Append(word);
    entries.Append('"');
  }

  void AddRaw(std::string_view path, std::string_view bytes) {
    absl::Base64Escape({bytes.data(), bytes.size()}, &base64_);
    Add(kRaw, path, base64_);
  }

  void MoveTo(TextBuffer& out) {
    constexpr std::array<std::string_view, kNoteCount> kOpenings = {
        R"(,"missing":{)", R"(,"truncated":[)", R"(,"raw":{)"};
    for (const Note note : {kMissing, kTruncated, kRaw}) {
      if (entries_[note].empty()) continue;
      out.Append(kOpenings[note]);
      out.Append(entries_[note].view());
      out.Append(note == kTruncated ? ']' : '}');
      entries_[note].Clear();
    }
  }

  std::string Take(Note note) {
    std::string entries(entries_[note].view());
    entries_[note].Clear();
    return entries;
  }

 private:
  std::array<TextBuffer, kNoteCount> entries_;
  std::string base64_;
};

// A task's part of its events.
struct TaskText {
  struct Entry {
    Note note;
    std::string key;        // such as "cmdline"
    std::string word;       // a reason, or base64
    std::string path;       // as JSON, such as "cmdline[1]"
    std::string safe_path;  // the same with '$' before it, for an event with a field named `key`
  };

  void AddEntry(Note note, const std::string& key, const std::string& rest, std::string_view word) {
    entries.push_back(
        {note, key, std::string(word), JsonString(key + rest), JsonString("$" + key + rest)});
  }

  void AddRawIfNeeded(const std::string& key, const std::string& rest, const std::string& text) {
    if (!IsUtf8(text)) AddEntry(kRaw, key, rest, absl::Base64Escape(text));
  }

  std::string members;  // from "host" or "pid" up to the first field
  std::vector<Entry> entries;
};

TaskText FormatTask(const client::Task& task) {
  TaskText text{.members = "," + TaskJson(task).members() + R"(,"fields":{)"};
  const auto index = [](size_t i) { return "[" + std::to_string(i) + "]"; };
  for (const auto& [key, reason] : task.missing) text.AddEntry(kMissing, key, "", Name(reason));
  for (const std::string& key : task.truncated) text.AddEntry(kTruncated, key, "", "");
  text.AddRawIfNeeded("comm", "", task.comm);
  text.AddRawIfNeeded("exe", "", task.exe.value_or(""));
  text.AddRawIfNeeded("unit", "", task.unit.value_or(""));
  text.AddRawIfNeeded("pod", "", task.pod.value_or(""));
  for (size_t i = 0; i < task.cmdline.size(); ++i) {
    text.AddRawIfNeeded("cmdline", index(i), task.cmdline[i]);
  }
  for (size_t i = 0; i < task.ancestors.size(); ++i) {
    text.AddRawIfNeeded("ancestors", index(i) + ".comm", task.ancestors[i].comm);
  }
  return text;
}

std::string SchemaHead(const client::Schema& schema) {
  return "{" + JsonObject("event").Add("probe", schema.probe).members() + R"(,"time":")";
}

class JsonFormatter : public EventFormatter, public FieldFormatter {
 public:
  JsonFormatter(bool quote_int64, EventTest wanted)
      : quote_int64_(quote_int64), wanted_(std::move(wanted)) {}

  void Append(const client::Batch& batch, TextBuffer& out) override {
    const auto schemas = schemas_.Of(batch);
    stacks_ = StackMembers(batch);
    tasks_.clear();
    for (const client::Task& task : batch.tasks()) tasks_.push_back(FormatTask(task));
    for (const client::Event& event : batch) {
      if (wanted_ && !wanted_(event)) continue;
      AppendEvent(event, *schemas[event.schema_index()], tasks_[event.task_index()], out);
    }
  }

  void Prepare(const client::Batch& batch) override { of_batch_ = schemas_.Of(batch); }

  FieldTexts Format(const client::Event& event, size_t skipped) override {
    const std::vector<FieldFormat>& fields = of_batch_[event.schema_index()]->fields;
    TextBuffer values;
    for (size_t i = 0; i < fields.size(); ++i) {
      if (i != skipped) AppendMember(fields[i], event.field(i), 0, values);
    }
    return {std::string(values.view()), notes_.Take(kMissing), notes_.Take(kTruncated),
            notes_.Take(kRaw)};
  }

 private:
  void AppendEvent(const client::Event& event, const SchemaFormat& schema, const TaskText& task,
                   TextBuffer& out) {
    out.Append(schema.head);
    AppendTime(event.time(), out);
    out.Append(R"(Z","mono_ns":)");
    if (quote_int64_) out.Append('"');
    out.AppendNumber(event.mono_ns());
    if (quote_int64_) out.Append('"');
    out.Append(R"(,"cpu":)");
    out.AppendNumber(event.cpu());
    out.Append(task.members);
    const size_t start = out.size();
    for (size_t i = 0; i < schema.fields.size(); ++i) {
      AppendMember(schema.fields[i], event.field(i), start, out);
    }
    out.Append('}');
    for (const TaskText::Entry& entry : task.entries) {
      notes_.Add(entry.note, event.Find(entry.key) ? entry.safe_path : entry.path, entry.word);
    }
    notes_.MoveTo(out);
    if (event.stack() != nullptr) out.Append(stacks_[event.stack_index()]);
    out.Append("}\n");
  }

  // Without its "Z".
  void AppendTime(client::Time time, TextBuffer& out) {
    constexpr size_t kDigits = 9;
    if (time < second_ || time >= second_ + std::chrono::seconds(1) || second_text_.empty()) {
      second_ = std::chrono::floor<std::chrono::seconds>(time);
      second_text_ = FormatTime(second_);
      second_text_.resize(second_text_.size() - kDigits - 1);
    }
    out.Append(second_text_);
    out.AppendDigits<kDigits>((time - second_).count());
  }

  // Part of the object or list that began at `start`. An object leaves out what is missing, and a
  // list holds its place with null.
  void AppendMember(const FieldFormat& format, const Value& value, size_t start, TextBuffer& out) {
    const MissingReason reason = MissingAsAWhole(value);
    if (reason != MissingReason::kNone) {
      notes_.Add(kMissing, format.path, Name(reason));
      if (format.key.empty()) out.Append(out.size() == start ? "null" : ",null");
      return;
    }
    if (out.size() != start) out.Append(',');
    out.Append(format.key);
    AppendValue(format, value, out);
    if (value.truncated()) notes_.Add(kTruncated, format.path);
  }

  void AppendValue(const FieldFormat& format, const Value& value, TextBuffer& out) {
    switch (value.type().kind) {
      case Kind::kEnum:
        if (const std::string* name = format.NameOf(value.bits())) return out.Append(*name);
        [[fallthrough]];
      case Kind::kInt:
      case Kind::kUint:
        return AppendInteger(value, out);
      case Kind::kBool:
        return out.Append(value.bits() != 0 ? "true" : "false");
      case Kind::kFloat:
        return AppendFloat(value, "\"", out);
      case Kind::kPointer:
        out.Append('"');
        out.AppendHex(value.bits());
        return out.Append('"');
      case Kind::kString:
        if (!AppendJsonString(value.bytes(), out)) notes_.AddRaw(format.path, value.bytes());
        return;
      case Kind::kBytes:
        out.Append('"');
        out.AppendHexBytes(value.bytes());
        out.Append('"');
        return notes_.AddRaw(format.path, value.bytes());
      case Kind::kArray:
      case Kind::kStruct:
      case Kind::kList:
        return AppendMembers(format, value, out);
    }
  }

  void AppendInteger(const Value& value, TextBuffer& out) const {
    const bool quoted = quote_int64_ && value.type().size == sizeof(int64_t);
    if (quoted) out.Append('"');
    AppendDecimal(value, out);
    if (quoted) out.Append('"');
  }

  void AppendMembers(const FieldFormat& format, const Value& value, TextBuffer& out) {
    const Kind kind = value.type().kind;
    out.Append(kind == Kind::kStruct ? '{' : '[');
    const size_t start = out.size();
    for (size_t i = 0, size = value.size(); i < size; ++i) {
      AppendMember(format.members[kind == Kind::kArray ? 0 : i], value[i], start, out);
    }
    out.Append(kind == Kind::kStruct ? '}' : ']');
  }

  const bool quote_int64_;
  const EventTest wanted_;
  SchemaFormats schemas_{
      {.key = [](std::string_view name) { return JsonString(name) + ":"; }, .word = JsonString},
      SchemaHead};
  std::span<const SchemaFormat* const> of_batch_;
  std::vector<TaskText> tasks_;
  std::vector<std::string> stacks_;
  Notes notes_;
  client::Time second_;
  std::string second_text_;
};

}  // namespace

JsonObject TaskJson(const client::Task& task) {
  const auto ancestor_json = [](const client::Ancestor& ancestor) {
    return JsonObject().Add("pid", ancestor.pid).Add("comm", ancestor.comm);
  };
  JsonObject object;
  object.AddIfSet("host", task.host)
      .Add("pid", task.pid)
      .Add("tid", task.tid)
      .Add("comm", task.comm);
  if (task.ppid) object.Add("ppid", *task.ppid);
  if (task.uid) object.Add("uid", *task.uid);
  if (task.exe) object.Add("exe", *task.exe);
  if (task.unit) object.Add("unit", *task.unit);
  if (task.container) object.Add("container", *task.container);
  if (task.pod) object.Add("pod", *task.pod);
  object.AddIfSet("cmdline", task.cmdline)
      .AddIfSet("ancestors", Map(task.ancestors, ancestor_json));
  return object;
}

std::unique_ptr<EventFormatter> MakeJsonFormatter(bool quote_int64, EventTest wanted) {
  return std::make_unique<JsonFormatter>(quote_int64, std::move(wanted));
}

std::unique_ptr<FieldFormatter> MakeJsonFieldFormatter(bool quote_int64) {
  return std::make_unique<JsonFormatter>(quote_int64, nullptr);
}

}  // namespace tracerd::tracectl

// Events in the manner of `perf script`:
//
//              tst   20159 [001] 629384.650566: in: n=1 path="/etc/hosts"

#include <fmt/format.h>

#include <map>

#include "client/tracectl/output/escape.h"
#include "client/tracectl/output/event_formatter.h"
#include "client/tracectl/output/field_format.h"
#include "client/tracectl/output/field_formatter.h"
#include "client/tracectl/output/stack_format.h"
#include "client/tracectl/output/task_text.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

using client::Display;
using client::Kind;
using client::MissingReason;
using client::Value;

constexpr std::string_view kCut = "...";
constexpr Spelling kSpelling{.key = [](std::string_view name) { return Printable(name) + "="; },
                             .word = Printable};

void AppendMissing(MissingReason reason, TextBuffer& out) {
  out.Append("<missing:");
  out.Append(Name(reason));
  out.Append('>');
}

void AppendFlags(const FieldFormat& format, uint64_t bits, TextBuffer& out) {
  const size_t start = out.size();
  uint64_t rest = bits;
  for (const auto& [flag, name] : format.names) {
    if (flag == 0 ? bits != 0 : (rest & flag) != flag) continue;
    if (out.size() != start) out.Append('|');
    out.Append(name);
    rest &= ~flag;
    if (rest == 0) return;
  }
  if (out.size() != start) out.Append('|');
  out.AppendHex(rest);
}

void AppendDuration(uint64_t ns, TextBuffer& out) {
  if (ns < 1000) {
    out.AppendNumber(ns);
    return out.Append("ns");
  }
  const bool seconds = ns >= kNsPerSecond, milliseconds = ns >= kNsPerMs;
  const uint64_t thousandths = seconds ? ns / kNsPerMs : milliseconds ? ns / 1000 : ns;
  out.AppendNumber(thousandths / 1000);
  out.Append('.');
  out.AppendDigits<3>(thousandths % 1000);
  out.Append(seconds ? "s" : milliseconds ? "ms" : "us");
}

void AppendInteger(const client::Event& event, const FieldFormat& format, const Value& value,
                   TextBuffer& out) {
  const Kind kind = value.type().kind;
  const uint64_t bits = value.bits() & format.mask;
  switch (kind == Kind::kEnum ? Display::kSymbolic : value.type().display) {
    case Display::kSymbolic:
      if (const std::string* name = format.NameOf(bits)) return out.Append(*name);
      break;
    case Display::kFlags:
      return AppendFlags(format, bits, out);
    case Display::kKernelSymbol:
      if (const auto name = event.Symbol(bits)) return out.Append(*name);
      return out.AppendHex(bits);
    case Display::kHex:
      return out.AppendHex(bits);
    case Display::kDuration:
      if (const auto ns = value.AsUint()) return AppendDuration(*ns, out);
      break;
    case Display::kCharacter:
      if (bits > ' ' && bits <= '~' && bits != '\'' && bits != '\\') {
        const char quoted[] = {'\'', static_cast<char>(bits), '\''};
        return out.Append({quoted, sizeof quoted});
      }
      break;
    case Display::kDefault:
      break;
  }
  if (kind == Kind::kPointer) return out.AppendHex(bits);
  AppendDecimal(value, out);
}

void AppendValue(const client::Event& event, const FieldFormat& format, const Value& value,
                 TextBuffer& out) {
  if (const MissingReason reason = MissingAsAWhole(value); reason != MissingReason::kNone) {
    return AppendMissing(reason, out);
  }
  switch (const Kind kind = value.type().kind) {
    case Kind::kBool:
      return out.Append(value.bits() != 0 ? "true" : "false");
    case Kind::kFloat:
      return AppendFloat(value, "", out);
    case Kind::kString:
      AppendQuoted(value.bytes(), out);
      break;
    case Kind::kBytes:
      out.Append('<');
      out.AppendHexBytes(value.bytes());
      out.Append('>');
      break;
    case Kind::kArray:
    case Kind::kStruct:
    case Kind::kList:
      out.Append(kind == Kind::kStruct ? '{' : '[');
      for (size_t i = 0, size = value.size(); i < size; ++i) {
        const FieldFormat& member = format.members[kind == Kind::kArray ? 0 : i];
        if (i != 0) out.Append(',');
        out.Append(member.key);
        AppendValue(event, member, value[i], out);
      }
      out.Append(kind == Kind::kStruct ? '}' : ']');
      break;
    default:
      return AppendInteger(event, format, value, out);
  }
  if (value.truncated()) out.Append(kCut);
}

// What was asked for with --with, in parentheses, which keeps it apart from fields of those names.
void AppendDetails(const client::Task& task, TextBuffer& out) {
  const size_t start = out.size();
  const auto open = [&](std::string_view name) {
    out.Append(out.size() == start ? " (" : " ");
    out.Append(name);
    out.Append('=');
  };
  const auto list = [&](std::string_view name, const auto& items, auto append) {
    if (items.empty()) return;
    open(name);
    for (const auto& item : items) {
      out.Append(&item == items.data() ? '[' : ',');
      append(item);
    }
    out.Append(']');
    if (std::ranges::count(task.truncated, name) != 0) out.Append(kCut);
  };
  for (const auto& [name, number] : {std::pair("ppid", task.ppid), std::pair("uid", task.uid)}) {
    if (!number) continue;
    open(name);
    out.AppendNumber(*number);
  }
  for (const auto& [name, text] :
       {std::pair("exe", &task.exe), std::pair("unit", &task.unit),
        std::pair("container", &task.container), std::pair("pod", &task.pod)}) {
    if (!*text) continue;
    open(name);
    AppendQuoted(**text, out);
  }
  list("cmdline", task.cmdline, [&](const std::string& word) { AppendQuoted(word, out); });
  list("ancestors", task.ancestors, [&](const client::Ancestor& ancestor) {
    out.AppendNumber(ancestor.pid);
    out.Append(':');
    AppendQuoted(ancestor.comm, out);
  });
  for (const auto& [name, reason] : task.missing) {
    if (name == "comm") continue;
    open(Printable(name));
    AppendMissing(reason, out);
  }
  if (out.size() != start) out.Append(')');
}

class TextFormatter : public EventFormatter {
 public:
  void Append(const client::Batch& batch, TextBuffer& out) override {
    const auto schemas = schemas_.Of(batch);
    PrepareTasks(batch);
    PrepareLines(batch, schemas);
    const std::vector<std::string> stacks = StackTexts(batch);
    for (const client::Event& event : batch) {
      const Line& line = *of_batch_[event.schema_index()];
      const TaskText& task = tasks_[event.task_index()];
      out.Append(task.head);
      AppendCpuAndTime(event, out);
      out.Append(line.head);
      size_t index = 0;
      for (const Part& part : line.parts) {
        out.Append(part.key);
        const Value value = event.field(index++);
        if (part.decimal && value.missing() == MissingReason::kNone) [[likely]] {
          AppendDecimal(value, out);
        } else {
          AppendValue(event, *part.format, value, out);
        }
      }
      out.Append(task.tail);
      if (event.stack() != nullptr) out.Append(stacks[event.stack_index()]);
    }
  }

 private:
  struct TaskText {
    PaddedText head;
    PaddedText tail;
  };
  struct Part {
    PaddedText key;
    const FieldFormat* format;
    bool decimal;  // an integer that is shown as it is
  };
  struct Line {
    PaddedText head;
    std::vector<Part> parts;
  };

  void PrepareLines(const client::Batch& batch, std::span<const SchemaFormat* const> formats) {
    of_batch_.clear();
    for (size_t i = 0; i < formats.size(); ++i) {
      const auto [line, fresh] = lines_.try_emplace(formats[i]);
      of_batch_.push_back(&line->second);
      if (!fresh) continue;
      line->second.head = PaddedText(formats[i]->head);
      for (size_t field = 0; field < formats[i]->fields.size(); ++field) {
        const FieldFormat& format = formats[i]->fields[field];
        const client::Type& type = batch.schemas()[i]->fields[field].type;
        const bool integer = type.kind == Kind::kInt || type.kind == Kind::kUint;
        line->second.parts.push_back(
            {PaddedText(" " + format.key), &format, integer && type.display == Display::kDefault});
      }
    }
  }

  void PrepareTasks(const client::Batch& batch) {
    tasks_.clear();
    for (const client::Task& task : batch.tasks()) {
      tasks_.push_back({PaddedText(TaskHead(task)), PaddedText(TaskTail(task))});
    }
  }

  void AppendCpuAndTime(const client::Event& event, TextBuffer& out) {
    if (event.cpu() >= 1000) out.AppendNumber(event.cpu() / 1000);
    out.AppendDigits<3>(event.cpu());
    if (const uint64_t second = event.mono_ns() / kNsPerSecond; second != second_) {
      second_ = second;
      second_text_ = PaddedText(fmt::format("] {:>5}.", second));
    }
    out.Append(second_text_);
    out.AppendDigits<6>(event.mono_ns() % kNsPerSecond / 1000);
  }

  SchemaFormats schemas_{
      kSpelling, [](const client::Schema& schema) { return ": " + Printable(schema.probe) + ":"; }};
  std::map<const SchemaFormat*, Line> lines_;
  std::vector<const Line*> of_batch_;
  std::vector<TaskText> tasks_;
  uint64_t second_ = UINT64_MAX;
  PaddedText second_text_;
};

class TextFieldFormatter : public FieldFormatter {
 public:
  void Prepare(const client::Batch& batch) override { of_batch_ = schemas_.Of(batch); }

  FieldTexts Format(const client::Event& event, size_t skipped) override {
    const std::vector<FieldFormat>& fields = of_batch_[event.schema_index()]->fields;
    text_.Clear();
    for (size_t i = 0; i < fields.size(); ++i) {
      if (i == skipped) continue;
      if (!text_.empty()) text_.Append(", ");
      text_.Append(fields[i].key);
      AppendValue(event, fields[i], event.field(i), text_);
    }
    return {std::string(text_.view())};
  }

 private:
  SchemaFormats schemas_{kSpelling, [](const client::Schema&) { return std::string(); }};
  std::span<const SchemaFormat* const> of_batch_;
  TextBuffer text_;
};

}  // namespace

std::unique_ptr<FieldFormatter> MakeTextFieldFormatter() {
  return std::make_unique<TextFieldFormatter>();
}

std::string FormatDuration(uint64_t ns) {
  TextBuffer text;
  AppendDuration(ns, text);
  return std::string(text.view());
}

std::string TaskHead(const client::Task& task) {
  const std::string comm = task.missing.contains("comm") ? "<unknown>" : Printable(task.comm);
  const std::string ids =
      task.pid == task.tid ? std::to_string(task.pid) : fmt::format("{}/{}", task.pid, task.tid);
  return fmt::format("{}{}{:>16} {:>7} [", task.host, task.host.empty() ? "" : " ", comm, ids);
}

std::string TaskTail(const client::Task& task) {
  TextBuffer tail;
  AppendDetails(task, tail);
  tail.Append('\n');
  return std::string(tail.view());
}

std::unique_ptr<EventFormatter> MakeTextFormatter() { return std::make_unique<TextFormatter>(); }

}  // namespace tracerd::tracectl

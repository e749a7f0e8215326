#include "client/tracectl/exports/ctf_event.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "client/tracectl/exports/frame_text.h"
#include "client/tracectl/output/field_format.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

using client::Kind;
using client::MissingReason;

// A reader drops the first underscore, which keeps the name from being a keyword.
std::string Identifier(std::string_view name, std::set<std::string>& taken) {
  std::string identifier = "_";
  for (const unsigned char c : name)
    identifier += std::isalnum(c) != 0 ? static_cast<char>(c) : '_';
  while (!taken.insert(identifier).second) identifier += '_';
  return identifier;
}

std::string ScalarType(const client::Type& type) {
  if (type.kind == Kind::kFloat) return "f64";
  if (type.kind == Kind::kBool) return "enum : u64 { \"false\" = 0, \"true\" = 1 }";
  const bool is_signed = type.kind == Kind::kInt || type.kind == Kind::kEnum;
  if (type.kind != Kind::kEnum || type.names.empty()) {
    const bool hex = type.kind == Kind::kPointer || type.display == client::Display::kHex ||
                     type.display == client::Display::kFlags;
    return is_signed ? "s64" : hex ? "x64" : "u64";
  }
  // As the values are, the enumerators are sign-extended from their own width.
  const uint32_t unused_bits = 64 - 8 * std::clamp<uint32_t>(type.size, 1, 8);
  std::vector<std::string> names;
  for (const auto& [name, value] : type.names) {
    names.push_back(fmt::format("{} = {}", CtfQuoted(name), (value << unused_bits) >> unused_bits));
  }
  return "enum : s64 { " + Join(names, ", ") + " }";
}

}  // namespace

const std::string_view kCtfTypes =
    R"(typealias integer { size = 8; align = 8; signed = false; base = 16; } := x8;
typealias integer { size = 32; align = 8; signed = false; } := u32;
typealias integer { size = 64; align = 8; signed = false; } := u64;
typealias integer { size = 64; align = 8; signed = false; base = 16; } := x64;
typealias integer { size = 64; align = 8; signed = true; } := s64;
typealias floating_point { exp_dig = 11; mant_dig = 53; align = 8; } := f64;
)";

const std::string_view kCtfCommonContext =
    "struct { u64 _mono_ns; u32 _cpu; u32 _pid; u32 _tid; string _comm; }";

std::string CtfQuoted(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : Printable(text)) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

void CtfEvent::Declare(std::string_view text) {
  if (declare_) declaration_ += text;
}

void CtfEvent::AddString(std::string_view text) {
  text = text.substr(0, text.find('\0'));
  bytes_ += IsUtf8(text) ? text : ToUtf8(text);
  bytes_ += '\0';
}

std::string CtfEvent::AddScalar(const client::Value& value) {
  if (value.type().kind == Kind::kFloat) {
    AddNumber(value.AsDouble().value_or(0));
  } else {
    AddNumber(value.bits());
  }
  return declare_ ? ScalarType(value.type()) : "";
}

// Gives the type of a sequence's elements, which the caller has to declare. Otherwise "".
std::string CtfEvent::AddValue(const client::Value& value, const std::string& name) {
  const Kind kind = value.type().kind;
  if (kind == Kind::kBytes) {
    AddNumber(static_cast<uint32_t>(value.bytes().size()));
    bytes_ += value.bytes();
    return "x8";
  }
  if (kind == Kind::kArray) {
    AddNumber(static_cast<uint32_t>(value.size()));
    for (size_t i = 0; i < value.size(); ++i) AddScalar(value[i]);
    return declare_ ? ScalarType(*value.type().element) : "";
  }
  if (kind == Kind::kString) {
    AddString(value.bytes());
    Declare("string");
  } else if (kind == Kind::kStruct || kind == Kind::kList) {
    Declare("struct { ");
    Names taken;
    for (size_t i = 0; i < value.size(); ++i) {
      const bool named = kind == Kind::kStruct;
      AddMember(value[i], named ? value.type().members[i].name : std::to_string(i), named, taken);
    }
    Declare("}");
  } else {
    Declare(AddScalar(value));
  }
  if (declare_) declaration_ += " " + name + "; ";
  return "";
}

void CtfEvent::AddMember(const client::Value& value, std::string_view name, bool named,
                         Names& taken) {
  const size_t outer = path_.size();
  path_.append(!named ? "[" : outer != 0 ? "." : "").append(name).append(named ? "" : "]");
  const MissingReason reason = MissingAsAWhole(value);
  shape_ += reason == MissingReason::kNone ? '+' : '-';
  if (reason != MissingReason::kNone) {
    missing_.push_back(fmt::format("{}: {}", path_, Name(reason)));
  } else {
    const bool has_nul =
        value.type().kind == Kind::kString && value.bytes().find('\0') != std::string_view::npos;
    if (value.truncated() || has_nul) truncated_.push_back(path_);
    const std::string identifier = declare_ ? Identifier(name, taken) : "";
    if (const std::string element = AddValue(value, identifier); declare_ && !element.empty()) {
      declaration_ += fmt::format("u32 {0}; {1} {2}[{0}]; ",
                                  Identifier(identifier + "_length", taken), element, identifier);
    }
  }
  path_.resize(outer);
}

// An array, since babeltrace 2.0 aborts on a sequence in an event's own context.
void CtfEvent::AddList(std::string_view name, const std::vector<std::string>& texts) {
  shape_ += std::to_string(texts.size()) + ' ';
  for (const std::string& text : texts) AddString(text);
  if (declare_ && !texts.empty())
    declaration_ += fmt::format("string _{}[{}]; ", name, texts.size());
}

void CtfEvent::AddContext(const client::Event& event) {
  const client::Task& task = event.task();
  for (const auto& [name, number] : {std::pair("ppid", task.ppid), std::pair("uid", task.uid)}) {
    shape_ += number ? '+' : '-';
    if (!number) continue;
    AddNumber(*number);
    Declare(std::string("u32 _") + name + "; ");
  }
  for (const auto& [name, text] :
       {std::pair("exe", &task.exe), std::pair("unit", &task.unit),
        std::pair("container", &task.container), std::pair("pod", &task.pod)}) {
    shape_ += text->has_value() ? '+' : '-';
    if (!text->has_value()) continue;
    AddString(text->value_or(""));
    Declare(std::string("string _") + name + "; ");
  }
  std::vector<std::string> ancestors;
  for (const auto& [pid, comm] : task.ancestors)
    ancestors.push_back(fmt::format("{}:{}", pid, comm));
  for (const auto& [name, reason] : task.missing) {
    missing_.push_back(fmt::format("${}: {}", name, Name(reason)));
  }
  for (const std::string& name : task.truncated) truncated_.push_back("$" + name);
  AddList("cmdline", task.cmdline);
  AddList("ancestors", ancestors);
  AddList("missing", missing_);
  AddList("truncated", truncated_);
  AddList("stack",
          event.stack() != nullptr ? FrameTexts(*event.stack()) : std::vector<std::string>());
}

void CtfEvent::Encode(const client::Event& event, bool declare) {
  declare_ = declare;
  bytes_.clear();
  shape_.clear();
  missing_.clear();
  truncated_.clear();
  // The fields come last, but the context tells which of them are missing.
  declaration_ = declare ? "  fields := struct { " : "";
  Names taken;
  for (size_t i = 0; i < event.schema().fields.size(); ++i) {
    AddMember(event.field(i), event.schema().fields[i].name, true, taken);
  }
  Declare("};\n");
  const std::string fields = std::exchange(bytes_, {});
  const std::string fields_declaration = std::exchange(declaration_, {});

  AddNumber(event.mono_ns());
  AddNumber(event.cpu());
  AddNumber(event.task().pid);
  AddNumber(event.task().tid);
  AddString(event.task().comm);
  AddContext(event);
  if (!declaration_.empty()) declaration_ = "  context := struct { " + declaration_ + "};\n";
  bytes_ += fields;
  declaration_ += fields_declaration;
}

}  // namespace tracerd::tracectl

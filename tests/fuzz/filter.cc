// Input: a filter, and the bytes of the event that it judges.

#include "lib/filter/filter.h"

#include "daemon/pipeline/kernel_filter.h"
#include "lib/base/bytes.h"
#include "lib/base/text.h"
#include "tests/fuzz/target.h"

namespace tracerd::fuzz {
namespace {

constexpr char kSchema[] = R"(
    fields { name: "n" type { kind: KIND_INT size: 4 } }
    fields { name: "size" type { kind: KIND_UINT size: 8 } }
    fields { name: "ratio" type { kind: KIND_FLOAT size: 8 } }
    fields { name: "text" type { kind: KIND_STRING } }
    fields { name: "data" type { kind: KIND_BYTES } }
    fields { name: "$duration" type { kind: KIND_UINT size: 8 display: DISPLAY_DURATION } }
    fields { name: "mode" type { kind: KIND_ENUM size: 4 names { name: "READ" value: 1 } } }
    fields { name: "at" type { kind: KIND_STRUCT
      members { name: "on" type { kind: KIND_BOOL size: 1 } }
      members { name: "list" type { kind: KIND_LIST
        members { type { kind: KIND_POINTER size: 8 } } } } } })";

constexpr char kTask[] = R"(pid: 1 tid: 2 comm: "sh" uid: 0 exe: "/bin/sh" cmdline: ["sh", "-c"]
    ancestors { pid: 1 comm: "init" } missing { key: "ppid" value: MISSING_REASON_UNREADABLE })";

std::vector<event::Cell> CellsOf(const event::Fields& fields, std::string_view bytes) {
  ByteCursor cursor(bytes);
  std::vector<event::Cell> cells;
  for (size_t left = event::Flatten(fields).size(); left > 0; --left) {
    const uint8_t choice = cursor.Read<uint8_t>();
    const uint8_t odd = choice == '?' ? uint8_t{v1::MISSING_REASON_UNREADABLE} : event::kWhole;
    cells.push_back({cursor.Read<uint64_t>(), bytes, choice == '>' ? event::kTruncated : odd});
  }
  return cells;
}

}  // namespace

std::vector<const google::protobuf::Message*> PartTypes() { return {nullptr, nullptr}; }

bool Run(const Parts& parts) {
  static const v1::Schema schema = Parse<v1::Schema>(kSchema).value();
  static const v1::Task task = Parse<v1::Task>(kTask).value();
  const absl::StatusOr<spec::Filter> parsed = spec::ParseFilter(parts[0]);
  if (!parsed.ok()) {
    Require(IsUtf8(MessageOf(parsed.status())), "an error is UTF-8");
    return false;
  }
  const filter::Binding binding = filter::BindFilter(*parsed, schema.fields());
  const std::vector<event::Cell> cells = CellsOf(schema.fields(), parts[1]);
  filter::Filter(binding.root).Judge({task, 0, cells});

  static const tracefs::FormatField narrow{.name = "a", .size = 4, .is_signed = true};
  static const tracefs::FormatField wide{.name = "b", .size = 8};
  const std::string text = pipeline::KernelFilter(binding.root, true, [](std::string_view path) {
    if (path == "n") return &narrow;
    return path == "size" ? &wide : nullptr;
  });
  Require(Printable(text) == text, "the kernel's filter is one line of text: " + text);
  return binding.problems.empty();
}

}  // namespace tracerd::fuzz

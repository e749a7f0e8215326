#include "client/serve/otlp_logs.h"

#include <fmt/format.h>

#include <string>

#include "lib/base/clock.h"

namespace tracerd::serve {
namespace {

using client::Kind;

constexpr size_t kParcelBytes = 256 << 10;

enum RecordField {
  kTime = 1,
  kSeverity,
  kSeverityText,
  kBody = 5,
  kAttribute,
  kObservedTime = 11,
  kEventName,
};
constexpr uint64_t kInfo = 9, kWarn = 13;

void WriteHead(std::string_view type, std::string_view json, bool is_warning, uint64_t time_ns,
               uint64_t now_ns, Wire& wire) {
  wire.Fixed(kTime, time_ns);
  wire.Fixed(kObservedTime, now_ns);
  wire.Varint(kSeverity, is_warning ? kWarn : kInfo);
  wire.Bytes(kSeverityText, is_warning ? "WARN" : "INFO");
  wire.Bytes(kEventName, type);
  wire.Message(kBody, [&] { WriteAny(wire, json); });
}

// With the names of OpenTelemetry's semantic conventions.
std::string TaskAttributes(const client::Task& task) {
  Wire wire;
  const auto add = [&](std::string_view key, const auto& value) {
    WriteAttribute(wire, kAttribute, key, value);
  };
  add("process.pid", task.pid);
  add("thread.id", task.tid);
  add("thread.name", task.comm);
  if (task.ppid) add("process.parent_pid", *task.ppid);
  if (task.uid) add("process.real_user.id", *task.uid);
  if (task.exe) add("process.executable.path", *task.exe);
  if (!task.unit.value_or("").empty()) add("systemd.unit", *task.unit);
  if (!task.container.value_or("").empty()) add("container.id", *task.container);
  const std::string pod = task.pod.value_or("");
  if (const size_t slash = pod.find('/'); slash != std::string::npos) {
    add("k8s.namespace.name", pod.substr(0, slash));
    add("k8s.pod.name", pod.substr(slash + 1));
  }
  return wire.Take();
}

// What is missing, or has parts, is only in the body.
void WriteField(const std::string& key, const client::Value& value, Wire& wire) {
  if (value.missing() != client::MissingReason::kNone) return;
  const auto add = [&](const auto& any) { WriteAttribute(wire, kAttribute, key, any); };
  switch (value.type().kind) {
    case Kind::kEnum:
      if (const auto name = value.AsName()) return add(*name);
      [[fallthrough]];
    case Kind::kInt:
      return add(static_cast<int64_t>(value.bits()));
    case Kind::kUint:
      return add(value.bits());
    case Kind::kBool:
      return add(value.bits() != 0);
    case Kind::kFloat:
      if (const auto number = value.AsDouble()) add(*number);
      return;
    case Kind::kPointer:
      return add(fmt::format("{:#x}", value.bits()));
    case Kind::kString:
      return add(value.bytes());
    default:
      return;
  }
}

std::vector<std::string> FieldKeys(const client::Schema& schema) {
  std::vector<std::string> keys;
  for (const client::Field& field : schema.fields) keys.push_back("tracerd.fields." + field.name);
  return keys;
}

}  // namespace

std::vector<Parcel> EventParcels(const client::Batch& batch, std::string_view lines,
                                 const Pairs& resource) {
  std::vector<std::string> tasks;
  for (const client::Task& task : batch.tasks()) tasks.push_back(TaskAttributes(task));
  std::vector<std::vector<std::string>> keys;
  for (const client::Schema* schema : batch.schemas()) keys.push_back(FieldKeys(*schema));
  const std::vector<std::string_view> bodies = Split(lines, '\n');
  const uint64_t now_ns = WallNs();
  const auto write_event = [&](size_t index, Wire& wire) {
    const client::Event event = batch[index];
    WriteHead("tracerd.event", bodies[index], false, UnixNs(event.time()), now_ns, wire);
    WriteAttribute(wire, kAttribute, "tracerd.probe", event.probe());
    WriteAttribute(wire, kAttribute, "cpu.logical_number", event.cpu());
    wire.Raw(tasks[event.task_index()]);
    const std::vector<std::string>& names = keys[event.schema_index()];
    for (size_t i = 0; i < names.size(); ++i) WriteField(names[i], event.field(i), wire);
  };
  std::vector<Parcel> parcels;
  for (size_t next = 0; next < batch.size();) {
    const size_t first = next;
    std::string bytes = WriteRequest(resource, [&](Wire& wire) {
      do {
        wire.Message(kItemField, [&] { write_event(next, wire); });
      } while (++next < batch.size() && wire.size() < kParcelBytes);
    });
    parcels.push_back({std::move(bytes), next - first});
  }
  return parcels;
}

Parcel RecordParcel(std::string_view type, std::string_view json, bool is_warning,
                    const Pairs& resource) {
  const uint64_t now_ns = WallNs();
  const std::string name = "tracerd." + std::string(type);
  return {WriteRequest(resource, [&](Wire& wire) {
    wire.Message(kItemField,
                 [&] { WriteHead(name, Trim(json), is_warning, now_ns, now_ns, wire); });
  })};
}

}  // namespace tracerd::serve

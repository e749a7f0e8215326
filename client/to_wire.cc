#include "client/to_wire.h"

#include <google/protobuf/util/time_util.h>

#include "client/aggregate_wire.h"
#include "client/counts_wire.h"
#include "lib/base/text.h"

namespace tracerd::client::internal {
namespace {

using google::protobuf::FieldDescriptor;

v1::Target ToWire(const Target& target) {
  v1::Target wire;
  CopyTo(target.pids, wire.mutable_pids());
  CopyTo(target.tids, wire.mutable_tids());
  wire.set_no_children(target.no_children);
  wire.set_start_at_exec(target.start_at_exec);
  CopyTo(target.users, wire.mutable_users());
  CopyTo(target.cpus, wire.mutable_cpus());
  CopyTo(target.cgroups, wire.mutable_cgroups());
  CopyTo(target.units, wire.mutable_units());
  CopyTo(target.containers, wire.mutable_containers());
  CopyTo(target.pods, wire.mutable_pods());
  wire.set_wait(target.wait);
  return wire;
}

// `index` counts only in a repeated field.
absl::Status CheckItem(const google::protobuf::Message& message, const FieldDescriptor* field,
                       int index) {
  const google::protobuf::Reflection& read = *message.GetReflection();
  if (field->type() == FieldDescriptor::TYPE_MESSAGE) {
    return CheckUtf8(field->is_repeated() ? read.GetRepeatedMessage(message, field, index)
                                          : read.GetMessage(message, field));
  }
  if (field->type() != FieldDescriptor::TYPE_STRING) return absl::OkStatus();
  const std::string text = field->is_repeated() ? read.GetRepeatedString(message, field, index)
                                                : read.GetString(message, field);
  if (IsUtf8(text)) return absl::OkStatus();
  return InvalidArgument("NOT_UTF8", Quoted(text) +
                                         " is not valid UTF-8, which all text in a request must be"
                                         "\n  reach a file of such a name through a symbolic link");
}

}  // namespace

google::protobuf::Duration ToWire(std::chrono::nanoseconds duration) {
  return google::protobuf::util::TimeUtil::NanosecondsToDuration(duration.count());
}

v1::Scope ToWire(const Scope& scope) {
  v1::Scope wire;
  wire.set_file(scope.file);
  CopyTo(scope.pids, wire.mutable_pids());
  wire.set_program(scope.program);
  wire.set_vmlinux(scope.vmlinux);
  wire.set_module(scope.module);
  wire.set_no_inlines(scope.no_inlines);
  CopyTo(scope.library_path, wire.mutable_library_path());
  CopyTo(scope.source_dirs, wire.mutable_source_dirs());
  return wire;
}

v1::SubscribeRequest ToWire(const Subscription& subscription) {
  v1::SubscribeRequest wire;
  CopyTo(subscription.events, wire.mutable_events());
  CopyTo(subscription.events_or_specs, wire.mutable_events_or_specs());
  *wire.mutable_scope() = ToWire(subscription.scope);
  *wire.mutable_target() = ToWire(subscription.target);
  wire.set_filter(subscription.filter);
  for (const Detail detail : subscription.details) {
    wire.add_details(static_cast<v1::Detail>(detail));
  }
  wire.set_stack(static_cast<v1::StackMode>(subscription.stack));
  wire.set_stack_bytes(subscription.stack_bytes);
  wire.set_encoding(v1::ENCODING_COLUMNS);
  wire.set_count(subscription.count);
  if (subscription.duration) *wire.mutable_duration() = ToWire(*subscription.duration);
  wire.set_queue_bytes(subscription.queue_bytes);
  if (subscription.budget && subscription.budget->cpu_share) {
    wire.mutable_budget()->set_cpu_share(*subscription.budget->cpu_share);
  } else if (subscription.budget) {
    wire.mutable_budget()->set_unlimited(true);
  }
  wire.set_recorder(subscription.recorder);
  if (subscription.since) *wire.mutable_since() = ToWire(*subscription.since);
  AddCounterSettings(subscription, wire);
  if (subscription.aggregation) *wire.mutable_aggregation() = ToWire(*subscription.aggregation);
  // With a recorder, the daemon wants these unset and not merely empty.
  if (wire.scope().ByteSizeLong() == 0) wire.clear_scope();
  if (wire.target().ByteSizeLong() == 0) wire.clear_target();
  return wire;
}

v1::RecorderSpec ToWire(const RecorderSpec& spec) {
  v1::RecorderSpec wire;
  wire.set_name(spec.name);
  *wire.mutable_subscription() = ToWire(spec.subscription);
  if (spec.keep) *wire.mutable_keep() = ToWire(*spec.keep);
  wire.set_keep_bytes(spec.keep_bytes);
  for (const Trigger& trigger : spec.triggers) {
    v1::Trigger& added = *wire.add_triggers();
    added.set_condition(trigger.condition);
    added.set_event(trigger.event);
    if (trigger.after) *added.mutable_after() = ToWire(*trigger.after);
    if (trigger.cooldown) *added.mutable_cooldown() = ToWire(*trigger.cooldown);
  }
  wire.set_quota_bytes(spec.quota_bytes);
  wire.set_continuous(spec.continuous);
  wire.set_rotate_bytes(spec.rotate_bytes);
  return wire;
}

absl::Status CheckUtf8(const google::protobuf::Message& request) {
  std::vector<const FieldDescriptor*> fields;
  request.GetReflection()->ListFields(request, &fields);
  for (const FieldDescriptor* field : fields) {
    const int count = field->is_repeated() ? request.GetReflection()->FieldSize(request, field) : 1;
    for (int i = 0; i < count; ++i) RETURN_IF_ERROR(CheckItem(request, field, i));
  }
  return absl::OkStatus();
}

}  // namespace tracerd::client::internal

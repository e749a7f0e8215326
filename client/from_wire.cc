#include "client/from_wire.h"

#include "client/counts_wire.h"
#include "lib/event/timestamp.h"

namespace tracerd::client::internal {
namespace {

std::vector<uint32_t> Numbers(const google::protobuf::RepeatedField<uint32_t>& wire) {
  return {wire.begin(), wire.end()};
}

std::map<std::string, MissingReason> Reasons(
    const google::protobuf::Map<std::string, v1::MissingReason>& wire) {
  std::map<std::string, MissingReason> reasons;
  for (const auto& [name, reason] : wire) reasons[name] = static_cast<MissingReason>(reason);
  return reasons;
}

template <typename T>
std::optional<T> If(bool present, const T& value) {
  return present ? std::optional(value) : std::nullopt;
}

}  // namespace

Time FromWire(const google::protobuf::Timestamp& wire) {
  return Time(std::chrono::nanoseconds(event::ToWallNs(wire)));
}

std::chrono::nanoseconds FromWire(const google::protobuf::Duration& wire) {
  return std::chrono::seconds(wire.seconds()) + std::chrono::nanoseconds(wire.nanos());
}

NamedValue FromWire(const v1::NamedValue& wire) {
  return {.name = wire.name(), .value = wire.value()};
}

Type FromWire(const v1::Type& wire) {
  const bool is_array = wire.kind() == v1::KIND_ARRAY;
  return {.kind = static_cast<Kind>(wire.kind()),
          .size = wire.size(),
          .source_name = wire.source_name(),
          .display = static_cast<Display>(wire.display()),
          .names = FromWire(wire.names()),
          .element = is_array ? std::make_shared<Type>(FromWire(wire.element())) : nullptr,
          .members = FromWire(wire.members())};
}

Field FromWire(const v1::Field& wire) {
  return {.name = wire.name(), .type = FromWire(wire.type())};
}

Schema FromWire(const v1::Schema& wire) {
  return {.id = wire.id(),
          .probe = wire.probe(),
          .function = wire.function(),
          .fields = FromWire(wire.fields()),
          .call_role = static_cast<CallRole>(wire.call_role())};
}

Ancestor FromWire(const v1::Ancestor& wire) { return {.pid = wire.pid(), .comm = wire.comm()}; }

Task FromWire(const v1::Task& wire) {
  return {.pid = wire.pid(),
          .tid = wire.tid(),
          .comm = wire.comm(),
          .ppid = If(wire.has_ppid(), wire.ppid()),
          .uid = If(wire.has_uid(), wire.uid()),
          .exe = If(wire.has_exe(), wire.exe()),
          .cmdline = FromWire(wire.cmdline()),
          .ancestors = FromWire(wire.ancestors()),
          .unit = If(wire.has_unit(), wire.unit()),
          .container = If(wire.has_container(), wire.container()),
          .pod = If(wire.has_pod(), wire.pod()),
          .missing = Reasons(wire.missing()),
          .truncated = FromWire(wire.truncated())};
}

Scope FromWire(const v1::Scope& wire) {
  return {.file = wire.file(),
          .pids = Numbers(wire.pids()),
          .program = wire.program(),
          .vmlinux = wire.vmlinux(),
          .module = wire.module(),
          .no_inlines = wire.no_inlines(),
          .library_path = FromWire(wire.library_path()),
          .source_dirs = FromWire(wire.source_dirs())};
}

Load FromWire(const v1::Load& wire) {
  return {.hits_per_second = wire.hits_per_second(), .cpu_share = wire.cpu_share()};
}

Site FromWire(const v1::Site& wire) {
  return {.location = wire.location(),
          .address = wire.address(),
          .file_offset = wire.file_offset(),
          .source_file = wire.source_file(),
          .line = wire.line(),
          .source_text = wire.source_text(),
          .inlined = wire.inlined(),
          .role = wire.role(),
          .unavailable = Reasons(wire.unavailable()),
          .cheap = wire.cheap(),
          .missed_semaphore = wire.missed_semaphore()};
}

UncoveredSite FromWire(const v1::UncoveredSite& wire) {
  return {.location = wire.location(), .reason = wire.reason()};
}

Probe FromWire(const v1::Probe& wire) {
  return {.name = wire.name(),
          .spec = wire.spec(),
          .kind = static_cast<EventKind>(wire.kind()),
          .file = wire.file(),
          .build_id = wire.build_id(),
          .fields = FromWire(wire.fields()),
          .sites = FromWire(wire.sites()),
          .uncovered = FromWire(wire.uncovered()),
          .state = static_cast<ProbeState>(wire.state()),
          .state_reason = wire.state_reason(),
          .stream_count = wire.stream_count(),
          .creator = wire.creator(),
          .create_time = FromWire(wire.create_time()),
          .notes = FromWire(wire.notes()),
          .lifetime = static_cast<Lifetime>(wire.lifetime()),
          .expire_time = If(wire.has_expire_time(), FromWire(wire.expire_time())),
          .load = FromWire(wire.load()),
          .declared_in = wire.declared_in(),
          .owner = wire.owner()};
}

AddedProbe FromWire(const v1::AddedProbe& wire) {
  return {.probe = FromWire(wire.probe()), .change = static_cast<Change>(wire.change())};
}

EventInfo FromWire(const v1::EventInfo& wire) {
  return {.name = wire.name(),
          .kind = static_cast<EventKind>(wire.kind()),
          .fields = FromWire(wire.fields()),
          .not_supported = wire.not_supported(),
          .description = wire.description()};
}

Function FromWire(const v1::FunctionInfo& wire) {
  return {.name = wire.name(),
          .source_file = wire.source_file(),
          .line = wire.line(),
          .inlined_only = wire.inlined_only()};
}

SourceLine FromWire(const v1::SourceLine& wire) {
  return {.line = wire.line(), .text = wire.text(), .probeable = wire.probeable()};
}

Listing FromWire(const v1::Listing& wire) {
  return {.function = wire.function(),
          .source_file = wire.source_file(),
          .declaration_line = wire.declaration_line(),
          .has_source = wire.has_source(),
          .lines = FromWire(wire.lines())};
}

Variable FromWire(const v1::VariableInfo& wire) {
  return {.name = wire.name(),
          .type = wire.type(),
          .parameter = wire.parameter(),
          .missing = static_cast<MissingReason>(wire.missing())};
}

SiteVariables FromWire(const v1::SiteVariables& wire) {
  return {.site = FromWire(wire.site()), .variables = FromWire(wire.variables())};
}

Target FromWire(const v1::Target& wire) {
  return {.pids = Numbers(wire.pids()),
          .tids = Numbers(wire.tids()),
          .no_children = wire.no_children(),
          .start_at_exec = wire.start_at_exec(),
          .users = FromWire(wire.users()),
          .cpus = Numbers(wire.cpus()),
          .cgroups = FromWire(wire.cgroups()),
          .units = FromWire(wire.units()),
          .containers = FromWire(wire.containers()),
          .pods = FromWire(wire.pods()),
          .wait = wire.wait()};
}

Budget FromWire(const v1::Budget& wire) { return {If(wire.has_cpu_share(), wire.cpu_share())}; }

Subscription FromWire(const v1::SubscribeRequest& wire) {
  std::vector<Detail> details;
  for (const int detail : wire.details()) details.push_back(static_cast<Detail>(detail));
  const bool has_budget = wire.budget().limit_case() != v1::Budget::LIMIT_NOT_SET;
  return {.events = FromWire(wire.events()),
          .events_or_specs = FromWire(wire.events_or_specs()),
          .scope = FromWire(wire.scope()),
          .target = FromWire(wire.target()),
          .filter = wire.filter(),
          .details = std::move(details),
          .count = wire.count(),
          .duration = If(wire.has_duration(), FromWire(wire.duration())),
          .queue_bytes = wire.queue_bytes(),
          .budget = If(has_budget, FromWire(wire.budget())),
          .recorder = wire.recorder(),
          .since = If(wire.has_since(), FromWire(wire.since())),
          .sampling = SamplingOf(wire),
          .counting = CountingOf(wire)};
}

Lost FromWire(const v1::Lost& wire) {
  return {.time = FromWire(wire.time()),
          .count = wire.count(),
          .stage = static_cast<LossStage>(wire.stage())};
}

Gap FromWire(const v1::Gap& wire) {
  return {.probe = wire.probe(),
          .from = FromWire(wire.from()),
          .to = If(wire.has_to(), FromWire(wire.to())),
          .reason = wire.reason()};
}

Notice FromWire(const v1::Notice& wire) {
  return {.time = FromWire(wire.time()),
          .code = wire.code(),
          .probe = wire.probe(),
          .message = wire.message()};
}

Summary FromWire(const v1::Summary& wire) {
  return {.delivered = wire.delivered(),
          .filtered = wire.filtered(),
          .undecided = wire.undecided(),
          .lost = wire.lost(),
          .complete = wire.complete(),
          .end_reason = static_cast<EndReason>(wire.end_reason()),
          .missed = wire.missed(),
          .late = wire.late(),
          .throttled = wire.throttled(),
          .stacks_dropped = wire.stacks_dropped(),
          .stacks_cut = wire.stacks_cut()};
}

StreamInfo FromWire(const v1::StreamInfo& wire) {
  return {.id = wire.id(),
          .user = wire.user(),
          .client_pid = wire.client_pid(),
          .start_time = FromWire(wire.start_time()),
          .events = FromWire(wire.events()),
          .target = FromWire(wire.target()),
          .filter = wire.filter(),
          .filter_in_kernel = wire.filter_in_kernel(),
          .totals = FromWire(wire.totals()),
          .queued_bytes = wire.queued_bytes(),
          .load = FromWire(wire.load()),
          .budget = FromWire(wire.budget()),
          .throttled = FromWire(wire.throttled()),
          .recorder = wire.recorder(),
          .owner = wire.owner(),
          .detached = wire.detached(),
          .metric = wire.metric()};
}

Feature FromWire(const v1::Feature& wire) {
  return {.name = wire.name(), .available = wire.available(), .detail = wire.detail()};
}

DaemonStatus FromWire(const v1::GetStatusResponse& wire) {
  return {.version = wire.version(),
          .pid = wire.pid(),
          .start_time = FromWire(wire.start_time()),
          .kernel_release = wire.kernel_release(),
          .tracefs_group = wire.tracefs_group(),
          .features = FromWire(wire.features()),
          .online_cpus = Numbers(wire.online_cpus()),
          .ring_bytes = wire.ring_bytes(),
          .probe_count = wire.probe_count(),
          .stream_count = wire.stream_count(),
          .drain_threads = wire.drain_threads(),
          .activities = FromWire(wire.activities()),
          .identity = wire.identity(),
          .roles = FromWire(wire.roles()),
          .listen_address = wire.listen_address(),
          .machine = wire.host()};
}

Trigger FromWire(const v1::Trigger& wire) {
  return {.condition = wire.condition(),
          .event = wire.event(),
          .after = If(wire.has_after(), FromWire(wire.after())),
          .cooldown = If(wire.has_cooldown(), FromWire(wire.cooldown()))};
}

RecorderSpec FromWire(const v1::RecorderSpec& wire) {
  return {.name = wire.name(),
          .subscription = FromWire(wire.subscription()),
          .keep = If(wire.has_keep(), FromWire(wire.keep())),
          .keep_bytes = wire.keep_bytes(),
          .triggers = FromWire(wire.triggers()),
          .quota_bytes = wire.quota_bytes(),
          .continuous = wire.continuous(),
          .rotate_bytes = wire.rotate_bytes()};
}

Recorder FromWire(const v1::Recorder& wire) {
  return {.spec = FromWire(wire.spec()),
          .state = static_cast<RecorderState>(wire.state()),
          .state_reason = wire.state_reason(),
          .lifetime = static_cast<Lifetime>(wire.lifetime()),
          .creator = wire.creator(),
          .declared_in = wire.declared_in(),
          .events = FromWire(wire.events()),
          .totals = FromWire(wire.totals()),
          .kept_events = wire.kept_events(),
          .kept_bytes = wire.kept_bytes(),
          .oldest_time = If(wire.has_oldest_time(), FromWire(wire.oldest_time())),
          .lost_on_disk = wire.lost_on_disk(),
          .owner = wire.owner()};
}

Firing FromWire(const v1::Firing& wire) {
  return {.condition = wire.condition(),
          .probe = wire.probe(),
          .time = FromWire(wire.time()),
          .mono_ns = wire.mono_ns(),
          .pid = wire.pid(),
          .tid = wire.tid()};
}

Snapshot FromWire(const v1::Snapshot& wire) {
  return {.id = wire.id(),
          .recorder = wire.recorder(),
          .kind = static_cast<SnapshotKind>(wire.kind()),
          .create_time = FromWire(wire.create_time()),
          .size_bytes = wire.size_bytes(),
          .path = wire.path(),
          .event_count = If(wire.has_event_count(), wire.event_count()),
          .firing = If(wire.has_firing(), FromWire(wire.firing()))};
}

RecordingInfo FromWire(const v1::RecordingHeader& wire) {
  return {.writer_version = wire.writer_version(),
          .host = wire.host(),
          .kernel_release = wire.kernel_release(),
          .start_time = FromWire(wire.start_time()),
          .events = FromWire(wire.events()),
          .recorder = wire.recorder(),
          .kind = static_cast<SnapshotKind>(wire.kind()),
          .event_count = If(wire.has_event_count(), wire.event_count()),
          .firing = If(wire.has_firing(), FromWire(wire.firing()))};
}

}  // namespace tracerd::client::internal

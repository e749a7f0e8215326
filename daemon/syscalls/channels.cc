#include "daemon/syscalls/channels.h"

#include <fmt/format.h>
#include <sys/syscall.h>

#include <string>
#include <utility>

namespace tracerd::syscalls {
namespace {

using Role = Channel::Role;

std::optional<Channel> MakeChannel(Role role, const tracefs::Format& format,
                                   const std::vector<std::string>& fields) {
  Channel channel{role, format.id, tracefs::TracepointDecoder(format)};
  for (const std::string& name : fields) {
    const tracefs::FormatField* field = format.Find(name);
    if (field == nullptr) return std::nullopt;
    channel.cells.push_back(field - format.fields.data());
  }
  return channel;
}

absl::Status AddTracepoint(const kernel::Tracefs& tracefs, Role role, std::string_view system,
                           std::string_view name, const std::vector<std::string>& fields,
                           Channels& channels) {
  const absl::StatusOr<tracefs::Format> format = tracefs.ReadFormat(system, name);
  std::optional<Channel> channel = format.ok() ? MakeChannel(role, *format, fields) : std::nullopt;
  if (!channel) {
    return FailedPrecondition(
        "UNSUPPORTED_KERNEL",
        fmt::format("tracing system calls needs the tracepoint {}:{}, which this kernel lacks\n  "
                    "use one with CONFIG_FTRACE_SYSCALLS",
                    system, name));
  }
  channels.all.push_back(*std::move(channel));
  return absl::OkStatus();
}

// A few tracepoints are named after the kernel's function, not after the call.
std::string EntryTracepoint(const Signature& call) {
  if (call.number == SYS_umount2) return "sys_enter_umount";
  const bool renewed = call.number == SYS_stat || call.number == SYS_lstat;
  return fmt::format("sys_enter_{}{}", renewed ? "new" : "", call.name);
}

std::optional<Channel> ReadStringFields(const kernel::Tracefs& tracefs, const Signature& call) {
  if (call.copies[0] == kNone || !IsPath(call.argument(call.copies[0]))) return std::nullopt;
  const auto format = tracefs.ReadFormat("syscalls", EntryTracepoint(call));
  return format.ok() ? StringFieldChannel(call, *format) : std::nullopt;
}

void AddStringFields(const kernel::Tracefs& tracefs, Channels& channels) {
  for (const Signature& call : AllSignatures()) {
    if (auto channel = ReadStringFields(tracefs, call)) channels.all.push_back(*std::move(channel));
  }
}

// A `struct filename` begins with the kernel's copy of the path, and the program's pointer to it.
absl::StatusOr<std::unique_ptr<kernel::Definition>> DefineGetname(kernel::Group& group) {
  // The compiler may split off the function's body, which callers in its file then use directly, or
  // else copy it into its two wrappers, of which later kernels have one.
  const std::vector<std::string> choices[] = {{"getname_flags.part.0"},
                                              {"getname_flags", "getname_uflags", "getname"},
                                              {"getname_flags", "getname_uflags"}};
  absl::StatusOr<std::unique_ptr<kernel::Definition>> definition;
  for (std::vector<std::string> sites : choices) {
    for (std::string& site : sites) {
      site += " name=$retval:s64 pointer=+8($retval):u64 text=+0(+0($retval)):string";
    }
    definition = group.Define(kernel::ProbeKind::kKernelReturn, sites);
    if (definition.ok()) break;
  }
  return definition;
}

absl::Status AddGetname(kernel::Kernel& kernel, Channels& channels) {
  if (!kernel.features.kretprobes.available) {
    return FailedPrecondition("UNSUPPORTED_KERNEL", "it has no kprobes (CONFIG_KPROBE_EVENTS)");
  }
  ASSIGN_OR_RETURN(std::unique_ptr<kernel::Definition> definition, DefineGetname(*kernel.group));
  std::optional<Channel> channel =
      MakeChannel(Role::kGetname, definition->format(), {"name", "pointer", "text"});
  if (!channel) return FailedPrecondition("UNSUPPORTED_KERNEL", "the probe lacks its fields");
  channels.all.push_back(*std::move(channel));
  channels.getname = std::move(definition);
  return absl::OkStatus();
}

absl::Status AddPaths(kernel::Kernel& kernel, Channels& channels) {
  const absl::Status bpf = Copier::Check();
  channels.has_bpf = bpf.ok();
  if (HasStringFields(kernel.tracefs)) {
    if (!bpf.ok()) AddStringFields(kernel.tracefs, channels);
    return absl::OkStatus();
  }
  const absl::Status getname = AddGetname(kernel, channels);
  if (getname.ok()) channels.paths_by_bpf = CopiedPaths::kOfStat;
  // Where BPF is only forbidden, the stream goes without paths, and has a notice.
  if (getname.ok() || bpf.ok() || absl::IsPermissionDenied(bpf)) return absl::OkStatus();
  return FailedPrecondition(
      "UNSUPPORTED_KERNEL",
      fmt::format(
          "this kernel offers no way to capture the paths of system calls\n  string fields: "
          "its syscalls tracepoints have none\n  a probe on getname_flags: {}\n  BPF "
          "(CONFIG_BPF_EVENTS): {}\n  use a kernel with one of these, or trace "
          "'raw_syscalls:*' without paths",
          MessageOf(getname), MessageOf(bpf)));
}

}  // namespace

bool HasStringFields(const kernel::Tracefs& tracefs) {
  return ReadStringFields(tracefs, *FindSignature(SYS_openat)).has_value();
}

std::optional<Channel> StringFieldChannel(const Signature& call, const tracefs::Format& format) {
  std::vector<std::string> fields;
  for (const int8_t position : call.copies) {
    // The call's number comes before its arguments.
    if (position == kNone || position + size_t{1} >= format.fields.size()) continue;
    fields.push_back("__" + format.fields[position + 1].name + "_val");
  }
  return fields.empty() ? std::nullopt : MakeChannel(Role::kStringFields, format, fields);
}

absl::StatusOr<Channels> ChooseChannels(kernel::Kernel& kernel) {
  Channels channels;
  const auto add = [&](Role role, std::string_view system, std::string_view name,
                       const std::vector<std::string>& fields) {
    return AddTracepoint(kernel.tracefs, role, system, name, fields, channels);
  };
  RETURN_IF_ERROR(add(Role::kEntry, "raw_syscalls", "sys_enter", {"id", "args"}));
  RETURN_IF_ERROR(add(Role::kExit, "raw_syscalls", "sys_exit", {"id", "ret"}));
  RETURN_IF_ERROR(add(Role::kNewTask, "task", "task_newtask", {"clone_flags"}));
  RETURN_IF_ERROR(add(Role::kExec, "sched", "sched_process_exec", {"filename"}));
  RETURN_IF_ERROR(AddPaths(kernel, channels));
  return channels;
}

}  // namespace tracerd::syscalls

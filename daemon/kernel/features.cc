#include "daemon/kernel/features.h"

#include <elf.h>
#include <fmt/format.h>
#include <sys/utsname.h>

#include <array>

#include "absl/strings/escaping.h"
#include "daemon/kernel/cgroups.h"
#include "daemon/kernel/perf_event.h"
#include "lib/base/bytes.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::kernel {
namespace {

using Version = std::array<uint32_t, 3>;

Version ParseVersion(std::string_view text) {
  const auto parts = Split(text.substr(0, text.find_first_not_of("0123456789.")), '.');
  Version version{};
  for (size_t i = 0; i < version.size() && i < parts.size(); ++i) {
    version[i] = ParseInteger<uint32_t>(parts[i]).value_or(0);
  }
  return version;
}

// Debian's release names an ABI, and its upstream version follows "Debian " in the build's text.
Version UpstreamVersion() {
  constexpr std::string_view kMark = "Debian ";
  utsname names{};
  uname(&names);
  const std::string_view build = names.version;
  const size_t mark = build.find(kMark);
  return ParseVersion(mark == std::string_view::npos ? names.release
                                                     : build.substr(mark + kMark.size()));
}

void Record(Feature& feature, const absl::Status& trial) {
  feature.available = trial.ok();
  feature.detail = MessageOf(trial);
}

absl::Status Require(bool condition, std::string_view otherwise) {
  return condition ? absl::OkStatus() : FailedPrecondition("UNSUPPORTED", otherwise);
}

absl::Status TryDefinition(Group& group, ProbeKind kind, const std::string& place) {
  return group.Define(kind, std::span(&place, 1)).status();
}

absl::Status TryOwnEvent(bool stable_inheritance) {
  perf_event_attr attributes = perf::RingOwnerAttributes(1);
  if (stable_inheritance) {
    attributes.inherit = 1;
    attributes.sample_type |= PERF_SAMPLE_READ;
  }
  return PerfEvent::Open(attributes, {.tid = 0}, -1).status();
}

absl::Status CheckUnboundedStrings(const Version& version) {
  const bool fixed =
      version >= Version{6, 11, 6} || (version >= Version{6, 1, 118} && version < Version{6, 2, 0});
  RETURN_IF_ERROR(Require(fixed, "a long string could overrun this kernel (CVE-2024-50067)"));
  return Require(Trim(ReadFile("/proc/sys/kernel/panic_on_warn").value_or("")) == "0",
                 "a long string makes the kernel warn, and panic_on_warn is set");
}

bool UretprobesPassSeccomp(const Version& version) {
  return version < Version{6, 11, 0} || version >= Version{6, 13, 3} ||
         (version >= Version{6, 12, 14} && version < Version{6, 13, 0});
}

}  // namespace

std::vector<Feature> Features::All() const {
  return {kprobes,
          kretprobes,
          uprobes,
          uretprobes,
          tracepoints,
          lost_counts,
          cgroups,
          btf,
          stable_inheritance,
          unbounded_strings,
          uretprobes_pass_seccomp};
}

Features DetectFeatures(const Tracefs& tracefs, Group& group) {
  Features features;
  Record(features.kprobes, Require(tracefs.HasFile("kprobe_events"),
                                   "this kernel was built without CONFIG_KPROBE_EVENTS"));
  features.kretprobes = {"kretprobes", false, features.kprobes.detail};
  if (features.kprobes.available) {
    Record(features.kprobes, TryDefinition(group, ProbeKind::kEntry, "vfs_read"));
    Record(features.kretprobes, TryDefinition(group, ProbeKind::kUserReturn, "vfs_read"));
  }
  Record(features.uprobes, TryDefinition(group, ProbeKind::kEntry, "/proc/self/exe:0"));
  Record(features.uretprobes, TryDefinition(group, ProbeKind::kUserReturn, "/proc/self/exe:0"));
  Record(features.tracepoints, tracefs.ReadFormat("sched", "sched_switch").status());
  Record(features.lost_counts, TryOwnEvent(false));
  Record(features.cgroups, PerfCgroupMount().status());
  Record(features.btf, Require(access("/sys/kernel/btf/vmlinux", R_OK) == 0,
                               "this kernel was built without CONFIG_DEBUG_INFO_BTF"));
  Record(features.stable_inheritance,
         Require(TryOwnEvent(true).ok(),
                 "a uprobe that follows children is placed in every process that maps its file"));

  const Version version = UpstreamVersion();
  Record(features.unbounded_strings, CheckUnboundedStrings(version));
  Record(features.uretprobes_pass_seccomp,
         Require(UretprobesPassSeccomp(version), "a seccomp filter could kill the traced program"));
  return features;
}

std::string KernelRelease() {
  utsname names{};
  uname(&names);
  return names.release;
}

std::string KernelBuildId(const std::string& module) {
  const std::string notes =
      ReadFile(module.empty() ? "/sys/kernel/notes"
                              : "/sys/module/" + module + "/notes/.note.gnu.build-id")
          .value_or("");
  const auto padding = [](size_t size) { return -size % 4; };
  for (ByteCursor cursor(notes); !cursor.rest().empty();) {
    const auto header = cursor.Read<Elf64_Nhdr>();
    const std::string_view owner = UpToNul(cursor.Take(header.n_namesz));
    cursor.Take(padding(header.n_namesz));
    const std::string_view value = cursor.Take(header.n_descsz);
    cursor.Take(padding(header.n_descsz));
    if (owner == "GNU" && header.n_type == NT_GNU_BUILD_ID) {
      return absl::BytesToHexString({value.data(), value.size()});
    }
  }
  return "";
}

}  // namespace tracerd::kernel

#include "daemon/probes/build.h"

#include <fmt/format.h>

#include <numeric>

#include "daemon/probes/refused_sites.h"
#include "lib/base/text.h"

namespace tracerd::probes {
namespace {

kernel::ProbeKind KindOf(const tracefs::EventLayout& layout) {
  if (!layout.retprobe) return kernel::ProbeKind::kEntry;
  return layout.kernel ? kernel::ProbeKind::kKernelReturn : kernel::ProbeKind::kUserReturn;
}

absl::Status Require(const kernel::Feature& feature) {
  if (feature.available) return absl::OkStatus();
  return FailedPrecondition("UNSUPPORTED_KERNEL",
                            fmt::format("{} are not available: {}", feature.name, feature.detail));
}

}  // namespace

absl::StatusOr<std::shared_ptr<Build>> Build::Create(std::vector<internal::ResolvedProbe> probes,
                                                     UniqueFd file, kernel::Kernel& kernel) {
  auto build = std::make_shared<Build>(std::move(probes), std::move(file), *kernel.group);
  RETURN_IF_ERROR(build->in_kernel() ? build->CheckKernel(kernel.features)
                                     : Require(kernel.features.uprobes));
  absl::Status status = build->RegisterAll();
  if (build->in_kernel() && ReasonOf(status) == "KERNEL_REFUSED") {
    std::vector<internal::ResolvedProbe> rest = WithoutRefusedSites(build->probes_, *kernel.group);
    if (rest.empty()) return status;
    build = std::make_shared<Build>(std::move(rest), UniqueFd(), *kernel.group);
    status = build->RegisterAll();
  }
  RETURN_IF_ERROR(status);
  return build;
}

absl::Status Build::RegisterAll() {
  Subset all(probes_.size());
  std::iota(all.begin(), all.end(), 0);
  ASSIGN_OR_RETURN(whole_, Register(all));
  return absl::OkStatus();
}

Build::Build(std::vector<internal::ResolvedProbe> probes, UniqueFd file, kernel::Group& group)
    : probes_(std::move(probes)),
      file_(std::move(file)),
      group_(group),
      stamp_(kernel::StampOf(file_.get())),
      on_overlay_(kernel::IsOnOverlay(file_.get())) {
  for (const internal::ResolvedProbe& probe : probes_) {
    for (const internal::ResolvedSite& site : probe.sites()) {
      if (IsIdentifier("_" + site.kernel_module()) && module_.empty()) {
        module_ = site.kernel_module();
      }
    }
  }
  if (!module_.empty()) module_build_id_ = kernel::KernelBuildId(module_);
}

bool Build::SharesCodeWith(const Build& other) const {
  if (in_kernel() || other.in_kernel()) return false;
  // An overlay shows the real file's size and time, and its inode but for the highest bits.
  const auto real = [](const kernel::FileStamp& stamp) {
    return std::tuple(static_cast<uint32_t>(stamp.inode), stamp.size, stamp.modified_ns);
  };
  return stamp_.SameInode(other.stamp_) ||
         ((on_overlay_ || other.on_overlay_) && real(stamp_) == real(other.stamp_));
}

absl::Status Build::CheckKernel(const kernel::Features& features) const {
  if (const absl::Status status = Require(features.kprobes); !status.ok()) {
    return FailedPrecondition(
        ReasonOf(status),
        MessageOf(status) + "\n  name a program with -x FILE, or use a tracepoint (see `events`)");
  }
  const std::string running = kernel::KernelBuildId();
  for (const internal::ResolvedProbe& probe : probes_) {
    const std::string& id = probe.info().build_id();
    if (id.empty() || id == running || id == module_build_id_) continue;
    if (!module_.empty() && module_build_id_.empty()) {
      return FailedPrecondition("MODULE_NOT_LOADED",
                                fmt::format("the module {} is not loaded\n  load it first, so that "
                                            "its build can be checked",
                                            Quoted(module_)));
    }
    return FailedPrecondition(
        "BUILD_MISMATCH",
        fmt::format("the debug data is of the build {}, but {} is running\n  install the debug "
                    "package of the kernel {}",
                    Printable(id), module_.empty() ? running : module_build_id_,
                    kernel::KernelRelease()));
  }
  return absl::OkStatus();
}

std::vector<const internal::ResolvedProbe*> Build::Select(const Subset& subset) const {
  std::vector<const internal::ResolvedProbe*> selected;
  for (const uint32_t index : subset) selected.push_back(&probes_[index]);
  return selected;
}

absl::StatusOr<std::shared_ptr<const Registration>> Build::Register(const Subset& subset) {
  std::erase_if(registrations_, [](const auto& entry) { return entry.second.expired(); });
  if (auto known = registrations_[subset].lock()) return known;

  ASSIGN_OR_RETURN(std::vector<tracefs::EventLayout> layouts,
                   tracefs::LayOutEvents(Select(subset), in_kernel() ? "" : PathOfFd(file_.get())));
  auto registration = std::make_shared<Registration>();
  for (tracefs::EventLayout& layout : layouts) {
    std::vector<std::string> sites;
    for (const tracefs::SiteDefinition& site : layout.sites) sites.push_back(site.text);
    ASSIGN_OR_RETURN(auto definition, group_.Define(KindOf(layout), sites));
    registration->events.push_back({std::move(layout), std::move(definition)});
  }
  registrations_[subset] = registration;
  return registration;
}

absl::StatusOr<Arming> Build::Arm(const Subset& subset) {
  Arming arming{.lease = lease_.lock()};
  // The check comes after the lease is taken, and before the lease is taken as proof.
  if (arming.lease == nullptr && !in_kernel()) {
    ASSIGN_OR_RETURN(arming.lease, kernel::ReadLease::Take(file_.get()));
  }
  if (IsSpoiled()) {
    return Error(absl::StatusCode::kUnavailable, "FILE_CHANGING",
                 "the file has just changed\n  try again");
  }
  lease_ = arming.lease;
  ASSIGN_OR_RETURN(arming.registration, Register(subset));
  return arming;
}

bool Build::IsSpoiled(bool moved) {
  if (in_kernel()) {
    const std::string loaded = module_.empty() ? "" : kernel::KernelBuildId(module_);
    return !loaded.empty() && loaded != module_build_id_;
  }
  const kernel::FileStamp now = kernel::StampOf(file_.get());
  if (const auto lease = lease_.lock()) {
    if (lease->IsWriterWaiting()) return true;
  } else if (now.size != stamp_.size || now.modified_ns != stamp_.modified_ns ||
             (now.changed_ns != stamp_.changed_ns && !moved && now.links != 0)) {
    return true;
  }
  stamp_ = now;
  return false;
}

}  // namespace tracerd::probes

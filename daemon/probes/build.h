// What a spec resolved to in one version of a file or of the kernel, and its definitions in
// tracefs.

#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "daemon/kernel/file_version.h"
#include "daemon/kernel/kernel.h"
#include "lib/tracefs/definition.h"

namespace tracerd::probes {

// Some of a build's probes, as ascending indexes.
using Subset = std::vector<uint32_t>;

// The tracefs events for a subset. They are deleted with it.
struct Registration {
  struct Event {
    tracefs::EventLayout layout;
    std::unique_ptr<kernel::Definition> definition;
  };
  std::vector<Event> events;
};

// What has to be held for as long as perf events are open on a registration.
struct Arming {
  std::shared_ptr<const Registration> registration;
  std::shared_ptr<const kernel::ReadLease> lease;
};

// Guarded by the registry's lock once it is shared.
class Build {
 public:
  // Defines all of `probes`, so that whatever the kernel refuses is known at once. `file` is not
  // valid for the kernel.
  static absl::StatusOr<std::shared_ptr<Build>> Create(std::vector<internal::ResolvedProbe> probes,
                                                       UniqueFd file, kernel::Kernel& kernel);

  Build(std::vector<internal::ResolvedProbe> probes, UniqueFd file, kernel::Group& group);

  const std::vector<internal::ResolvedProbe>& probes() const { return probes_; }
  std::vector<const internal::ResolvedProbe*> Select(const Subset& subset) const;

  bool in_kernel() const { return !file_.valid(); }
  const kernel::FileStamp& stamp() const { return stamp_; }

  // Whether the kernel takes the two files for one, as it does where containers share a layer.
  bool SharesCodeWith(const Build& other) const;

  // The kernel module that holds its sites, or "".
  const std::string& module() const { return module_; }

  // Fails with UNAVAILABLE if its code has changed or is about to.
  absl::StatusOr<Arming> Arm(const Subset& subset);

  // Whether the code is no longer what was analysed, or someone waits to change it. `moved` says
  // that the file has just lost its name, which alone explains a new change time.
  bool IsSpoiled(bool moved = false);

 private:
  absl::Status CheckKernel(const kernel::Features& features) const;
  absl::Status RegisterAll();
  absl::StatusOr<std::shared_ptr<const Registration>> Register(const Subset& subset);

  const std::vector<internal::ResolvedProbe> probes_;
  const UniqueFd file_;
  kernel::Group& group_;
  kernel::FileStamp stamp_;
  const bool on_overlay_;
  std::string module_;
  std::string module_build_id_;
  std::shared_ptr<const Registration> whole_;
  std::map<Subset, std::weak_ptr<const Registration>> registrations_;
  std::weak_ptr<const kernel::ReadLease> lease_;
};

}  // namespace tracerd::probes

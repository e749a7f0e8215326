// The kernel's tracing file system.

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/fd.h"
#include "lib/base/status.h"
#include "lib/tracefs/format.h"

namespace tracerd::kernel {

// Thread-safe.
class Tracefs {
 public:
  // Uses the machine's mount if there is one. Otherwise makes a mount in an anonymous namespace,
  // which no other process sees and which goes with this object.
  static absl::StatusOr<Tracefs> Open();

  // Where it is mounted, in words for `status`.
  const std::string& description() const { return description_; }

  bool HasFile(const std::string& path) const;

  // `dynamic_events`, opened so that writes add to it.
  absl::StatusOr<UniqueFd> OpenDefinitions() const;

  // Every probe event on the machine, as "GROUP/NAME".
  absl::StatusOr<std::vector<std::string>> ListDynamicEvents() const;

  // Every event as "SYSTEM:NAME", sorted. That includes probe events.
  absl::StatusOr<std::vector<std::string>> ListEvents() const;

  absl::StatusOr<tracefs::Format> ReadFormat(std::string_view system, std::string_view name) const;

  // What the kernel logged when it last refused a command that held `needle`, or "".
  std::string LoggedError(std::string_view needle) const;

  // The hits that kprobes could not handle, by event name.
  std::map<std::string, uint64_t> KprobeMisses() const;

 private:
  Tracefs(UniqueFd root, std::string description)
      : root_(std::move(root)), description_(std::move(description)) {}

  UniqueFd root_;
  std::string description_;
};

}  // namespace tracerd::kernel

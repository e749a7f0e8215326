// From resolved probes to the text that defines them in tracefs.
//
// Closing a tracefs event takes the kernel a grace period or more, so sites are packed into as few
// events as their captures allow, and each site tags its records with an immediate.

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/status.h"
#include "tracerd/internal/resolved.pb.h"

namespace tracerd::tracefs {

struct SiteDefinition {
  uint32_t probe = 0;  // an index in the probes that were laid out
  uint32_t site = 0;   // an index in that probe's sites
  std::string text;    // "PLACE ARGUMENT...", which follows "p:GROUP/EVENT " on one line
};

// One tracefs event. Its sites all have the same role.
struct EventLayout {
  bool kernel = false;
  bool retprobe = false;
  internal::SiteRole role = internal::SITE_ROLE_HIT;
  std::vector<SiteDefinition> sites;
};

// The PLACE of a site's definition. `file` is as below.
absl::StatusOr<std::string> PlaceOf(const internal::ResolvedSite& site, std::string_view file);

// `file` is the path by which uprobes name their file. The probes come from the worker and are not
// trusted: nothing in them can put a second command into the text, or pass a limit of the kernel.
absl::StatusOr<std::vector<EventLayout>> LayOutEvents(
    std::span<const internal::ResolvedProbe* const> probes, std::string_view file);

}  // namespace tracerd::tracefs

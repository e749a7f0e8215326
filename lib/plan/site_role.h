// What the roles of a probe's sites have in common.

#pragma once

#include "tracerd/internal/resolved.pb.h"

namespace tracerd::plan {

// Whether a hit can be an event, and is not only kept for another.
inline bool MakesEvents(internal::SiteRole role) {
  return role == internal::SITE_ROLE_HIT || role == internal::SITE_ROLE_RETURN ||
         role == internal::SITE_ROLE_TAIL_RETURN;
}

}  // namespace tracerd::plan

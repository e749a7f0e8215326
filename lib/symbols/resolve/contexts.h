// Describes files and sites: to the compiler of values, to users and to the kernel.

#pragma once

#include "lib/symbols/places/placement.h"
#include "lib/symbols/resolve/catalog.h"
#include "lib/symbols/source/source_text.h"
#include "lib/symbols/values/site_context.h"

namespace tracerd::symbols {

// `with_hint` works out `missing_debug_hint`, which can mean reading every package's list of files.
FileContext FileContextOf(Catalog& catalog, Program& program, bool with_hint);

SiteContext SiteContextOf(Program& program, const Site& site);

v1::Site DescribeSite(Program& program, SourceFinder& sources, const Site& site);

// Everything but the plan.
absl::StatusOr<internal::ResolvedSite> AddressSite(Program& program, const Site& site);

}  // namespace tracerd::symbols

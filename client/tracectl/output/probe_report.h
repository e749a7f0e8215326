// Probes, their sites and their fields, for people and as JSON.

#pragma once

#include <string>
#include <vector>

#include "client/tracectl/output/json.h"
#include "tracerd/client/probe.h"

namespace tracerd::tracectl {

// A file, or "the kernel" if there is none.
std::string FileOrKernel(const std::string& file);

// "FILE:LINE", or "" if the file is not known.
std::string SourcePosition(const std::string& file, uint32_t line);

// As the source spells it, or else in the words of a spec, such as "u32".
std::string TypeName(const client::Type& type);

// "parse+0x1c at http.c:212 (inlined)".
std::string DescribeSite(const client::Site& site);

// Indented lines with a probe's fields, sites, source lines and Caveats().
std::string DescribeProbe(const client::Probe& probe);

// What a probe's author must not overlook: its notes, and the code that it does not cover.
std::vector<std::string> Caveats(const client::Probe& probe);

JsonObject FieldJson(const client::Field& field);
JsonObject SiteJson(const client::Site& site);
JsonObject ProbeRecord(const client::Probe& probe);

}  // namespace tracerd::tracectl

// A stream's messages as OTLP log records. A record's body is the line that `-o json` prints, which
// says everything. Its attributes repeat what is worth searching by.

#pragma once

#include <string_view>
#include <vector>

#include "client/serve/otlp_common.h"
#include "tracerd/client/event.h"

namespace tracerd::serve {

// `lines` has one for each event. No parcel is much above 256 KiB.
std::vector<Parcel> EventParcels(const client::Batch& batch, std::string_view lines,
                                 const Pairs& resource);

// Any other record, such as a `lost`. It is not an item, since only events are in the account.
Parcel RecordParcel(std::string_view type, std::string_view json, bool is_warning,
                    const Pairs& resource);

}  // namespace tracerd::serve

// What `report` and `top` do with a stream.

#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "client/tracectl/output/output.h"
#include "client/tracectl/profiles/listing.h"
#include "client/tracectl/stream_consumer.h"
#include "tracerd/client/recording.h"

namespace tracerd::tracectl {

// Writes the profile of the whole stream as text, json, folded, svg or pprof.
std::unique_ptr<StreamConsumer> MakeReporter(Output& output, const std::string& format,
                                             const client::Playback& playback,
                                             const ListingSettings& settings);

struct TopSettings {
  ListingSettings listing;
  std::chrono::nanoseconds interval = std::chrono::seconds(1);
  bool cumulative = false;
};

// Shows the profile of each interval, and at the end that of the whole stream.
std::unique_ptr<StreamConsumer> MakeTop(Output& output, bool json, const TopSettings& settings);

}  // namespace tracerd::tracectl

// Makes one stream of recordings: the events that a Playback selects, and their account.

#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "client/response_reader.h"
#include "lib/base/status.h"
#include "tracerd/client/recording.h"
#include "tracerd/v1/recording.pb.h"

namespace tracerd::client::internal {

struct Playing {
  std::unique_ptr<ResponseReader> reader;
  std::optional<v1::RecordingHeader> header;  // the first file's, unless it is damaged
  std::shared_ptr<std::atomic<bool>> stop;    // makes the summary come next
};

absl::StatusOr<Playing> StartPlaying(const Playback& playback);

}  // namespace tracerd::client::internal

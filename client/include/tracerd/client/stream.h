// An open stream of events. Client::Subscribe() makes a live one, and Stream::Play() one of
// recordings.

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tracerd/client/event.h"
#include "tracerd/client/probe.h"
#include "tracerd/client/recording.h"
#include "tracerd/client/subscription.h"

namespace tracerd::client {

// A Summary is the last. Later versions may add alternatives.
using Message = std::variant<Batch, Lost, Gap, Notice, Heartbeat, Summary, Counts, Aggregate>;

// One thread at a time may read. Any thread may call the const methods.
class Stream {
 public:
  // Needs no daemon. What is cut or damaged gives a Notice, and a Summary that is not complete.
  static absl::StatusOr<Stream> Play(const Playback& playback);

  Stream(Stream&&) noexcept;
  Stream& operator=(Stream&&) noexcept;
  // Abandons a stream that has not ended. The daemon then disarms its probes.
  ~Stream();

  // Names it in Client::ListStreams() and Client::CancelStream(). Zero for recordings and for
  // several hosts. A remote stream gets another when it subscribes anew.
  uint64_t id() const;
  // The events that the subscription selected.
  const std::vector<std::string>& events() const;
  // The probes that were made for this stream alone.
  const std::vector<Probe>& private_probes() const;
  // The remote hosts on which it began.
  const std::vector<std::string>& hosts() const;
  // The header of the first recording that it plays, unless that is damaged.
  const std::optional<RecordingInfo>& recording() const;

  // Also writes what Next() reads, as a recording, to a copy of `fd`. Call it before the first
  // Next(). Events that the disk does not take are then told as Lost, and counted so in the
  // Summary. A recording is of one host, which `host` names if there are several.
  absl::Status RecordTo(int fd, const std::string& host = "");

  // The place after the last message from Next(), as the API's `resume_after` takes it. Empty but
  // while a stream from a remote client's Subscribe() is being read.
  std::string cursor();

  // Waits for the next message. After a Summary or an error, every call fails.
  absl::StatusOr<Message> Next();

  // Reads to the end. Of losses and gaps, only the Summary tells.
  absl::StatusOr<Summary> ForEachEvent(const std::function<void(const Event&)>& visit);

  // Ends the stream. A daemon's events up to now, and the Summary, still arrive.
  absl::Status Stop() const;

 private:
  friend class Client;
  struct Impl;
  explicit Stream(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace tracerd::client

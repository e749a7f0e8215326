// Writes a stream's messages in the chosen form, with one write for each message.

#pragma once

#include <memory>

#include "client/tracectl/output/event_formatter.h"
#include "client/tracectl/output/output.h"
#include "tracerd/client/stream.h"

namespace tracerd::tracectl {

// JSON has a record for everything. Text has only events in the output; the rest goes to standard
// error.
class StreamPrinter {
 public:
  StreamPrinter(Output& output, bool json, bool quote_int64);

  absl::Status PrintReady(const client::Stream& stream);
  absl::Status Print(const client::Message& message);

 private:
  absl::Status PrintOne(const client::Batch& batch);
  static absl::Status PrintOne(const client::Heartbeat&) { return absl::OkStatus(); }
  template <typename T>
  absl::Status PrintOne(const T& message);

  Output& output_;
  const bool json_;
  const std::unique_ptr<EventFormatter> formatter_;
  TextBuffer lines_;
};

}  // namespace tracerd::tracectl

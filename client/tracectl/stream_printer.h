// Writes a stream's messages in the chosen form, with one write for each message.

#pragma once

#include <memory>

#include "client/tracectl/output/event_formatter.h"
#include "client/tracectl/output/output.h"
#include "client/tracectl/stream_consumer.h"

namespace tracerd::tracectl {

// JSON has a record for everything. Text has only events in the output; the rest goes to standard
// error.
class StreamPrinter : public StreamConsumer {
 public:
  StreamPrinter(Output& output, bool json, bool quote_int64);

  absl::Status Begin(client::Stream& stream) override;
  absl::Status Take(const client::Message& message) override;

 private:
  absl::Status PrintOne(const client::Batch& batch);
  static absl::Status PrintOne(const client::Heartbeat&) { return absl::OkStatus(); }
  static absl::Status PrintOne(const client::Counts&) { return absl::OkStatus(); }
  static absl::Status PrintOne(const client::Aggregate&) { return absl::OkStatus(); }
  template <typename T>
  absl::Status PrintOne(const T& message);

  Output& output_;
  const bool json_;
  const std::unique_ptr<EventFormatter> formatter_;
  TextBuffer lines_;
};

}  // namespace tracerd::tracectl

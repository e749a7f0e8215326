// What the verbs share that answer a question from events, whether those are live or recorded.

#pragma once

#include <string>
#include <vector>

#include "client/tracectl/run_stream.h"
#include "client/tracectl/stream_printer.h"

namespace tracerd::tracectl {

// -i, --from, --to, --record and --output. They go with StreamOptions() or TraceOptions(), or some
// of those: with -i, it takes over -p, -t, --filter and --count, and refuses what only a daemon
// could do.
std::vector<Option> AnalysisOptions(StreamSettings& settings);

// Tells of `ready`, losses, gaps and notices as `trace` does, and ends with the summary.
class Analysis : public StreamConsumer {
 public:
  Analysis(Output& output, bool json)
      : output_(output), json_(json), printer_(output, json, false) {}

  absl::Status Begin(client::Stream& stream) override;
  absl::Status Take(const client::Message& message) override;

 protected:
  virtual absl::Status OnBatch(const client::Batch& batch) = 0;

  // Events are missing from here on, so what was waiting for a later one may wait in vain.
  virtual absl::Status OnLoss() { return absl::OkStatus(); }

  // Writes the result. If the summary is not complete, a warning follows it.
  virtual absl::Status Finish(const client::Summary& summary) = 0;

  Output& output() const { return output_; }
  bool json() const { return json_; }

 private:
  Output& output_;
  const bool json_;
  StreamPrinter printer_;
};

}  // namespace tracerd::tracectl

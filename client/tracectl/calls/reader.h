// Reads a stream's calls into one of their views.

#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "client/tracectl/analysis.h"
#include "client/tracectl/calls/tracker.h"
#include "client/tracectl/calls/views.h"

namespace tracerd::tracectl {

class CallReader : public Analysis {
 public:
  using MakeView = std::function<std::unique_ptr<CallView>(TextBuffer& out)>;

  // Of a recording, it reads the functions that match any of `globs`, or all if there are none.
  CallReader(Output& output, bool json, const client::Playback& playback,
             std::vector<std::string> globs, const MakeView& make_view);

  absl::Status Take(const client::Message& message) override;

 private:
  absl::Status OnBatch(const client::Batch& batch) override;
  absl::Status OnLoss() override;
  absl::Status Finish(const client::Summary& summary) override;

  bool IsWanted(const client::Schema& schema) const;
  void ShowWaiting(client::Time now);
  absl::Status Flush();

  const bool live_;
  const std::vector<std::string> globs_;
  TextBuffer text_;
  const std::unique_ptr<CallView> view_;
  CallTracker tracker_;
  client::Time next_look_;
  bool has_entries_ = false;
};

}  // namespace tracerd::tracectl

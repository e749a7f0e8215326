// Chooses the events for `syscalls`, and hands what they say to a view.

#pragma once

#include "client/tracectl/analysis.h"
#include "client/tracectl/syscalls/selection.h"
#include "client/tracectl/syscalls/view.h"

namespace tracerd::tracectl {

// Sets the events and the filter of the subscription, or of the playback if that has files.
void ChooseSystemCallEvents(const CallFilter& filter, bool faults, StreamSettings& settings);

class SystemCallConsumer final : public Analysis {
 public:
  // `view` appends to `text`.
  SystemCallConsumer(Output& output, bool json, SystemCallView& view, TextBuffer& text)
      : Analysis(output, json), view_(view), text_(text) {}

 private:
  absl::Status OnBatch(const client::Batch& batch) override;
  absl::Status Finish(const client::Summary& summary) override;
  absl::Status Flush();

  SystemCallView& view_;
  TextBuffer& text_;
};

}  // namespace tracerd::tracectl

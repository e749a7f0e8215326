#include <algorithm>
#include <utility>

#include "client/tracectl/analysis.h"
#include "client/tracectl/calls/tracker.h"
#include "client/tracectl/profiles/formats.h"
#include "client/tracectl/profiles/readers.h"

namespace tracerd::tracectl {
namespace {

// Of the calls that are under way, the innermost ones that make an entry's path.
constexpr size_t kDeepestPath = 512;

bool IsPaired(const client::Event& event) {
  return event.stack() == nullptr && event.schema().call_role != client::CallRole::kNone;
}

// An entry that has no stack gets the open calls of its thread for one.
class Reporter : public Analysis, CallSink {
 public:
  Reporter(Output& output, std::string format, const client::Playback& playback,
           ListingSettings settings)
      : Analysis(output, format == "json"),
        format_(std::move(format)),
        playback_(playback),
        settings_(std::move(settings)) {}

 private:
  absl::Status OnBatch(const client::Batch& batch) override {
    profile_.AddIf(batch, [](const client::Event& event) {
      return !IsPaired(event) || event.schema().call_role == client::CallRole::kReturn;
    });
    for (const client::Event& event : batch) {
      if (!IsPaired(event)) continue;
      // This reads the files a second time, which samples can do without.
      if (!tracker_) tracker_.emplace(AsSink(), ReturningFunctions(playback_));
      tracker_->Take(event);
    }
    return absl::OkStatus();
  }

  CallSink& AsSink() { return *this; }

  void OnEnter(CallStack& stack) override {
    path_.clear();
    if (stack.calls.size() > kDeepestPath) path_.emplace_back("[cut]");
    for (size_t i = stack.calls.size() - std::min(stack.calls.size(), kDeepestPath);
         i < stack.calls.size(); ++i) {
      path_.emplace_back(stack.calls[i].function->short_name);
    }
    const Call& call = stack.calls.back();
    profile_.AddCall(*call.schema, stack.task, call.time, path_);
  }

  void OnLeave(CallStack&) override {}

  absl::Status OnLoss() override {
    if (tracker_) tracker_->EndAll(Ending::kLost);
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> Render(bool complete) const {
    if (format_ == "folded") return FoldedText(profile_);
    if (format_ == "svg") return FlameGraph(profile_, complete);
    if (format_ == "pprof") return PprofFile(profile_, complete);
    return json() ? ListingRecords(profile_, settings_, true) : ListingText(profile_, settings_);
  }

  absl::Status Finish(const client::Summary& summary) override {
    if (tracker_) tracker_->EndAll(Ending::kUnfinished);
    ASSIGN_OR_RETURN(const std::string text, Render(summary.complete));
    RETURN_IF_ERROR(output().Write(text));
    if (profile_.samples().empty()) Say("there are no events to report");
    SayShortcomings(profile_, summary);
    return absl::OkStatus();
  }

  const std::string format_;
  const client::Playback& playback_;
  const ListingSettings settings_;
  profile::Profile profile_;
  std::optional<CallTracker> tracker_;
  std::vector<std::string_view> path_;
};

}  // namespace

std::unique_ptr<StreamConsumer> MakeReporter(Output& output, const std::string& format,
                                             const client::Playback& playback,
                                             const ListingSettings& settings) {
  return std::make_unique<Reporter>(output, format, playback, settings);
}

}  // namespace tracerd::tracectl

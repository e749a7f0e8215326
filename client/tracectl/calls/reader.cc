#include "client/tracectl/calls/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "client/profile/profile.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

// After this long, a live call is shown although it has not ended.
constexpr std::chrono::milliseconds kPatience(500);

}  // namespace

CallReader::CallReader(Output& output, bool json, const client::Playback& playback,
                       std::vector<std::string> globs, const MakeView& make_view)
    : Analysis(output, json),
      live_(playback.files.empty()),
      globs_(std::move(globs)),
      view_(make_view(text_)),
      tracker_(*view_, ReturningFunctions(playback)) {}

absl::Status CallReader::Take(const client::Message& message) {
  if (const auto* heartbeat = std::get_if<client::Heartbeat>(&message)) {
    ShowWaiting(heartbeat->time);
    RETURN_IF_ERROR(Flush());
  }
  const auto* summary = std::get_if<client::Summary>(&message);
  if (summary == nullptr || !tracker_.overflowed()) return Analysis::Take(message);
  Say(fmt::format("more than {} calls were open at once, so some were not paired",
                  CallTracker::kMaxOpenCalls));
  client::Summary incomplete = *summary;
  incomplete.complete = false;
  return Analysis::Take(incomplete);
}

absl::Status CallReader::OnBatch(const client::Batch& batch) {
  view_->Prepare(batch);
  std::vector<bool> wanted;
  for (const client::Schema* schema : batch.schemas()) {
    wanted.push_back(IsWanted(*schema));
    has_entries_ |= wanted.back() && schema->call_role == client::CallRole::kEntry;
  }
  for (const client::Event& event : batch) {
    if (wanted[event.schema_index()]) tracker_.Take(event);
  }
  if (batch.size() != 0) ShowWaiting(batch[batch.size() - 1].time());
  return Flush();
}

absl::Status CallReader::OnLoss() {
  tracker_.EndAll(Ending::kLost);
  return Flush();
}

absl::Status CallReader::Finish(const client::Summary& summary) {
  tracker_.EndAll(Ending::kUnfinished);
  view_->Finish();
  if (!live_ && !has_entries_ && summary.delivered != 0) {
    Say("no event is the entry of a function" +
        (globs_.empty() ? "" : " that matches " + Quoted(Join(globs_, " "))) +
        "\n  record calls with 'tracectl calls --record FILE'");
  }
  return Flush();
}

bool CallReader::IsWanted(const client::Schema& schema) const {
  const std::string_view name = profile::WithoutParameters(schema.function);
  return live_ || globs_.empty() || std::ranges::any_of(globs_, [&](const std::string& glob) {
           return GlobMatch(glob, name) || GlobMatch("*[:.]" + glob, name) ||
                  GlobMatch(glob, schema.function);
         });
}

void CallReader::ShowWaiting(client::Time now) {
  if (!live_ || now < next_look_) return;
  next_look_ = now + kPatience;
  tracker_.Settle(now - kPatience,
                  [&](CallStack& stack) { view_->OnWaiting(stack, now - kPatience); });
}

absl::Status CallReader::Flush() {
  absl::Status status = output().Write(text_.view());
  text_.Clear();
  return status;
}

}  // namespace tracerd::tracectl

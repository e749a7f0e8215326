#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "client/tracectl/analysis.h"
#include "client/tracectl/output/screen.h"
#include "client/tracectl/output/table.h"
#include "client/tracectl/profiles/readers.h"

namespace tracerd::tracectl {
namespace {

using Clock = std::chrono::steady_clock;

constexpr uint64_t kRowsWithoutTerminal = 20;

class Top : public Analysis {
 public:
  Top(Output& output, bool json, TopSettings settings)
      : Analysis(output, json), settings_(std::move(settings)), screen_(output) {}

  absl::Status Begin(client::Stream& stream) override {
    began_ = shown_ = Clock::now();
    live_ = !stream.recording();
    return Analysis::Begin(stream);
  }

  absl::Status Take(const client::Message& message) override {
    const bool quiet = std::holds_alternative<client::Batch>(message) ||
                       std::holds_alternative<client::Heartbeat>(message);
    if (const auto* lost = std::get_if<client::Lost>(&message)) {
      lost_ += lost->count;
      // The view's first line tells of it, where a line for each loss would push the view away.
      if (screen_.is_terminal() && !json()) return absl::OkStatus();
    }
    if (!quiet && !json()) RETURN_IF_ERROR(screen_.Erase());
    RETURN_IF_ERROR(Analysis::Take(message));
    return live_ && quiet && Clock::now() - shown_ >= settings_.interval ? Refresh()
                                                                         : absl::OkStatus();
  }

 private:
  absl::Status OnBatch(const client::Batch& batch) override {
    whole_.Add(batch);
    if (!settings_.cumulative) recent_.Add(batch);
    return absl::OkStatus();
  }

  absl::Status Refresh() {
    const Clock::time_point now = Clock::now();
    const Clock::time_point last = std::exchange(shown_, now);
    const profile::Profile recent = std::exchange(recent_, profile::Profile());
    const profile::Profile& profile = settings_.cumulative ? whole_ : recent;
    if (json()) return output().Write(ListingRecords(profile, settings_.listing, false));
    return screen_.Draw(settings_.cumulative ? View(profile, "All", now - began_)
                                             : View(profile, "The last", now - last));
  }

  absl::Status Finish(const client::Summary& summary) override {
    const std::chrono::nanoseconds span =
        live_ || whole_.samples().empty() ? Clock::now() - began_ : whole_.to() - whole_.from();
    RETURN_IF_ERROR(json() ? output().Write(ListingRecords(whole_, settings_.listing, true))
                           : screen_.DrawFinal(View(whole_, "All", span)));
    SayShortcomings(whole_, summary);
    return absl::OkStatus();
  }

  std::string View(const profile::Profile& profile, std::string_view span_name,
                   std::chrono::duration<double> span) const {
    constexpr size_t kLinesAroundTable = 4;
    ListingSettings listing = settings_.listing;
    if (listing.limit == UINT64_MAX) {
      const size_t each = (screen_.rows() - 1) / std::max<size_t>(profile.ShownSeries().size(), 1);
      listing.limit = screen_.is_terminal()
                          ? std::max(each, kLinesAroundTable + 1) - kLinesAroundTable
                          : kRowsWithoutTerminal;
    }
    return fmt::format("{} {:.1f} s{}\n{}", span_name, span.count(),
                       lost_ == 0 ? "" : fmt::format("; {} lost so far", Count(lost_, "event")),
                       profile.samples().empty() ? "no events\n" : ListingText(profile, listing));
  }

  const TopSettings settings_;
  Screen screen_;
  profile::Profile whole_;
  profile::Profile recent_;
  Clock::time_point began_;
  Clock::time_point shown_;
  bool live_ = true;
  uint64_t lost_ = 0;
};

}  // namespace

std::unique_ptr<StreamConsumer> MakeTop(Output& output, bool json, const TopSettings& settings) {
  return std::make_unique<Top>(output, json, settings);
}

}  // namespace tracerd::tracectl

#include "client/player.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <map>

#include "client/recording_files.h"
#include "lib/base/bytes.h"
#include "lib/base/text.h"
#include "lib/event/stack_table.h"
#include "lib/event/timestamp.h"
#include "lib/filter/sieve.h"

namespace tracerd::client::internal {
namespace {

using event::ToWallNs;
using recording::EndOfFile;

// A loss is stamped when it is noticed, which is a little after the hits.
constexpr int64_t kLossDelayNs = kNsPerSecond;

absl::StatusOr<filter::Sieve> MakeSieve(const Playback& playback) {
  return filter::Sieve::Create({.filter = playback.filter,
                                .events = playback.events,
                                .pids = playback.pids,
                                .tids = playback.tids,
                                .count = playback.count});
}

absl::Status CheckNames(const filter::Sieve& sieve, const std::vector<std::string>& events) {
  RETURN_IF_ERROR(sieve.CheckEvents(events));
  return sieve.CheckFilter();
}

// Finds a missing file, and a name that no file knows, before any event is given. It reads only as
// far as it must, which for right names is the first chunk. A pipe can only be checked at its end.
absl::Status CheckAhead(const Playback& playback) {
  bool can_read_twice = true;
  for (const std::string& path : playback.files) {
    struct stat about {};
    if (path != "-" && stat(path.c_str(), &about) != 0) {
      return ErrnoError(errno, "cannot open " + Quoted(path));
    }
    can_read_twice = can_read_twice && S_ISREG(about.st_mode);
  }
  if (!can_read_twice || (playback.filter.empty() && playback.events.empty())) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(filter::Sieve sieve, MakeSieve(playback));
  std::vector<std::string> events;
  for (RecordingFiles files(playback.files);;) {
    ASSIGN_OR_RETURN(const RecordingFiles::Item item, files.Next());
    if (std::holds_alternative<EndOfFile>(item)) return CheckNames(sieve, events);
    if (const auto* header = std::get_if<v1::RecordingHeader>(&item)) {
      events.insert(events.end(), header->events().begin(), header->events().end());
    }
    const auto* message = std::get_if<v1::SubscribeResponse>(&item);
    if (message == nullptr || !message->has_schema()) continue;
    RETURN_IF_ERROR(sieve.AddSchema(message->schema()));
    if (sieve.Selects(message->schema().probe()) && sieve.CheckFilter().ok() &&
        sieve.CheckEvents(events).ok()) {
      return absl::OkStatus();
    }
  }
}

int64_t Resolve(const std::optional<Moment>& moment, int64_t start_ns, int64_t otherwise) {
  if (!moment) return otherwise;
  if (const auto* time = std::get_if<Time>(&*moment)) return time->time_since_epoch().count();
  int64_t sum = 0;
  const int64_t offset_ns = std::get<std::chrono::nanoseconds>(*moment).count();
  return __builtin_add_overflow(start_ns, offset_ns, &sum) ? INT64_MAX : sum;
}

class Player : public ResponseReader {
 public:
  Player(Playback playback, filter::Sieve sieve, std::shared_ptr<std::atomic<bool>> stop)
      : playback_(std::move(playback)),
        whole_(playback_.events.empty() && playback_.pids.empty() && playback_.tids.empty() &&
               !playback_.from && !playback_.to),
        stop_(std::move(stop)),
        files_(playback_.files),
        sieve_(std::move(sieve)) {
    summary_.set_complete(true);
  }

  // Reads the first item, and gives it if it is a header.
  absl::StatusOr<std::optional<v1::RecordingHeader>> Begin() {
    ASSIGN_OR_RETURN(RecordingFiles::Item item, files_.Next());
    std::optional<v1::RecordingHeader> header;
    if (const auto* first = std::get_if<v1::RecordingHeader>(&item)) header = *first;
    RETURN_IF_ERROR(Dispatch(item));
    if (from_ns_ > to_ns_) return InvalidArgument("BAD_RANGE", "the range ends before it begins");
    return header;
  }

  absl::Status Read(v1::SubscribeResponse& response) override {
    while (ready_.empty()) {
      if (*stop_ || sieve_.exhausted()) {
        Finish(sieve_.exhausted() ? v1::END_REASON_COUNT : v1::END_REASON_CANCELLED);
        break;
      }
      ASSIGN_OR_RETURN(RecordingFiles::Item item, files_.Next());
      RETURN_IF_ERROR(Dispatch(item));
    }
    response = std::move(ready_.front());
    ready_.pop_front();
    return absl::OkStatus();
  }

 private:
  absl::Status Dispatch(RecordingFiles::Item& item) {
    return std::visit([this](auto& each) { return this->Take(std::move(each)); }, item);
  }

  absl::Status Take(const v1::RecordingHeader& header) {
    StartAt(ToWallNs(header.start_time()));
    sieve_.SetCarried({});
    events_.insert(events_.end(), header.events().begin(), header.events().end());
    if (!header.has_firing()) return absl::OkStatus();
    const v1::Firing& firing = header.firing();
    v1::Notice& notice = *ready_.emplace_back().mutable_notice();
    *notice.mutable_time() = firing.time();
    notice.set_code("trigger_fired");
    notice.set_probe(firing.probe());
    notice.set_message(fmt::format(
        "its event at {}.{:06} in thread {} fired the trigger{}", firing.mono_ns() / kNsPerSecond,
        firing.mono_ns() % kNsPerSecond / 1000, firing.tid(),
        firing.condition().empty() ? "" : " " + Quoted(firing.condition())));
    return absl::OkStatus();
  }

  absl::Status Take(Fault fault) {
    summary_.set_complete(false);
    // When those events happened is not known, nor whose they were.
    if (whole_ || !fault.message.has_lost()) Pass(std::move(fault.message));
    return absl::OkStatus();
  }

  absl::Status Take(EndOfFile) {
    RETURN_IF_ERROR(CheckNames(sieve_, events_));
    Finish(summary_.end_reason());
    return absl::OkStatus();
  }

  absl::Status Take(v1::SubscribeResponse message) {
    if (message.has_schema()) {
      RETURN_IF_ERROR(sieve_.AddSchema(message.schema()));
      Pass(std::move(message));
    } else if (message.has_batch()) {
      TakeBatch(std::move(message));
    } else if (message.has_gap()) {
      TakeGap(std::move(message));
    } else if (message.has_summary()) {
      AddUp(message.summary());
    } else if (Concerns(message)) {
      Pass(std::move(message));
    }
    return absl::OkStatus();
  }

  bool Concerns(const v1::SubscribeResponse& message) const {
    if (message.has_lost()) {
      const int64_t time_ns = ToWallNs(message.lost().time());
      return time_ns >= from_ns_ &&
             (last_event_ns_ <= to_ns_ || time_ns <= to_ns_ || time_ns - to_ns_ <= kLossDelayNs);
    }
    const v1::Notice& notice = message.notice();
    const int64_t time_ns = ToWallNs(notice.time());
    return message.has_notice() && time_ns >= from_ns_ && time_ns <= to_ns_ &&
           Selects(notice.probe());
  }

  // A gap or a notice without a probe concerns them all.
  bool Selects(const std::string& probe) const { return probe.empty() || sieve_.Selects(probe); }

  void TakeBatch(v1::SubscribeResponse message) {
    const v1::Columns& columns = message.batch().columns();
    if (const std::string& times = columns.mono_ns(); times.size() >= sizeof(uint64_t)) {
      const char* last = times.data() + times.size() - sizeof(uint64_t);
      StartAt(ToWallNs(tracerd::Load<uint64_t>(times.data()), columns.wall_offset_ns()));
      last_event_ns_ = ToWallNs(tracerd::Load<uint64_t>(last), columns.wall_offset_ns());
    }
    absl::StatusOr<filter::Sifted> sifted = sieve_.Sift(message.batch());
    if (!sifted.ok()) return files_.Reject(sifted.status());
    summary_.set_delivered(summary_.delivered() + sifted->passed);
    summary_.set_filtered(summary_.filtered() + sifted->filtered);
    summary_.set_undecided(summary_.undecided() + sifted->undecided);
    if (sifted->passed == 0) return;
    if (sifted->part) *message.mutable_batch() = *std::move(sifted->part);
    event::CountStacks(message.batch(), summary_);
    PassEarlyGaps();
    Pass(std::move(message));
  }

  // A gap that opens before the range is held until it is known to reach into it.
  void TakeGap(v1::SubscribeResponse message) {
    const v1::Gap& gap = message.gap();
    const recording::GapKey key = recording::KeyOf(gap);
    if (!Selects(gap.probe()) || ToWallNs(gap.from()) > to_ns_) return;
    if (!gap.has_to() && ToWallNs(gap.from()) < from_ns_) {
      early_gaps_[key] = std::move(message);
    } else if (gap.has_to() && ToWallNs(gap.to()) < from_ns_) {
      early_gaps_.erase(key);
    } else {
      PassEarlyGaps();
      Pass(std::move(message));
    }
  }

  void PassEarlyGaps() {
    for (auto& [key, gap] : std::exchange(early_gaps_, {})) Pass(std::move(gap));
  }

  void Pass(v1::SubscribeResponse message) {
    if (message.has_lost() || message.has_gap()) summary_.set_complete(false);
    summary_.set_lost(summary_.lost() + message.lost().count());
    ready_.push_back(std::move(message));
  }

  void AddUp(const v1::Summary& recorded) {
    summary_.set_end_reason(recorded.end_reason());
    summary_.set_throttled(summary_.throttled() + recorded.throttled());
    summary_.set_missed(summary_.missed() + recorded.missed());
    if (recorded.missed() != 0 || recorded.throttled() != 0 || (whole_ && !recorded.complete()))
      summary_.set_complete(false);
    if (!whole_) return;
    summary_.set_filtered(summary_.filtered() + recorded.filtered());
    summary_.set_undecided(summary_.undecided() + recorded.undecided());
    summary_.set_late(summary_.late() + recorded.late());
  }

  void StartAt(int64_t start_ns) {
    if (std::exchange(started_, true)) return;
    from_ns_ = Resolve(playback_.from, start_ns, INT64_MIN);
    to_ns_ = Resolve(playback_.to, start_ns, INT64_MAX);
    sieve_.SetRange(from_ns_, to_ns_);
  }

  void Finish(v1::EndReason reason) {
    PassEarlyGaps();
    summary_.set_end_reason(reason);
    *ready_.emplace_back().mutable_summary() = summary_;
  }

  const Playback playback_;
  const bool whole_;  // nothing but a filter and a count narrows it
  const std::shared_ptr<std::atomic<bool>> stop_;
  RecordingFiles files_;
  filter::Sieve sieve_;
  std::vector<std::string> events_;  // that the headers name
  bool started_ = false;
  int64_t from_ns_ = INT64_MIN;
  int64_t to_ns_ = INT64_MAX;
  int64_t last_event_ns_ = INT64_MIN;
  std::map<recording::GapKey, v1::SubscribeResponse> early_gaps_;
  std::deque<v1::SubscribeResponse> ready_;
  v1::Summary summary_;
};

}  // namespace

absl::StatusOr<Playing> StartPlaying(const Playback& playback) {
  if (playback.files.empty()) return InvalidArgument("NO_RECORDING", "no recording is named");
  ASSIGN_OR_RETURN(filter::Sieve sieve, MakeSieve(playback));
  RETURN_IF_ERROR(CheckAhead(playback));
  Playing playing{.stop = std::make_shared<std::atomic<bool>>(false)};
  auto player = std::make_unique<Player>(playback, std::move(sieve), playing.stop);
  ASSIGN_OR_RETURN(playing.header, player->Begin());
  playing.reader = std::move(player);
  return playing;
}

}  // namespace tracerd::client::internal

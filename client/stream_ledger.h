// Joins the messages of subscriptions that follow one another into one stream, with a gap between
// them and one summary. Belongs to one thread.

#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>

#include "lib/recording/joiner.h"
#include "tracerd/v1/stream.pb.h"

namespace tracerd::client::internal {

class StreamLedger {
 public:
  explicit StreamLedger(bool targets_pids);

  // A subscription begins, which closes the gap before it.
  void Begin(const v1::Ready& ready);
  // Any of its messages but the summary.
  absl::Status Add(v1::SubscribeResponse message);
  void Settle(const v1::Summary& summary);
  // It is gone, whether or not it was settled.
  void OpenGap(const std::string& reason);
  void Tell(const std::string& code, const std::string& message);
  void Finish(v1::EndReason reason, bool in_good_order);

  // Whether these are events of a later boot than the one in which the target's pids were named.
  bool ShowsReboot(const v1::SubscribeResponse& message) const;

  // Takes the joined stream's next message, if there is one.
  bool Pop(v1::SubscribeResponse& message);

  uint64_t delivered() const { return total_.delivered(); }
  bool in_gap() const { return gap_.has_value(); }

 private:
  // By the daemon's clock, as far as its heartbeats have shown that.
  int64_t NowNs() const { return WallNs() + skew_ns_; }

  const bool targets_pids_;
  recording::Joiner joiner_;
  std::deque<v1::SubscribeResponse> ready_;
  v1::Summary total_;
  uint64_t told_ = 0;  // of this subscription's hits, as events or as losses
  bool settled_ = false;
  std::optional<v1::Gap> gap_;
  std::map<recording::GapKey, v1::Gap> probe_gaps_;  // that are open
  int64_t skew_ns_ = 0;
  std::optional<int64_t> covered_ns_;  // the events up to then have come
  int64_t begun_ns_ = 0;               // by our clock
  int64_t booted_by_ns_ = 0;           // the first daemon's machine had booted by then
  bool checks_boot_ = false;
};

}  // namespace tracerd::client::internal

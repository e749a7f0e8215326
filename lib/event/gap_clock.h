// Adds up the time during which at least one of a stream's gaps is open.

#pragma once

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>

namespace tracerd::event {

// Times are by the wall clock. No moment counts twice, and the total never falls.
class GapClock {
 public:
  // What lies before `start_ns` does not count.
  explicit GapClock(int64_t start_ns = INT64_MIN) : counted_ns_(start_ns) {}

  // A probe has one gap at a time. Opening it again changes nothing.
  void Open(const std::string& probe, int64_t from_ns) {
    if (open_.empty()) counted_ns_ = std::max(counted_ns_, from_ns);
    open_.insert(probe);
  }

  void Close(const std::string& probe, int64_t to_ns) {
    TotalNs(to_ns);
    open_.erase(probe);
  }

  uint64_t TotalNs(int64_t now_ns) {
    if (!open_.empty() && now_ns > counted_ns_) {
      total_ns_ += static_cast<uint64_t>(now_ns) - static_cast<uint64_t>(counted_ns_);
      counted_ns_ = now_ns;
    }
    return total_ns_;
  }

  bool is_open() const { return !open_.empty(); }

 private:
  std::set<std::string> open_;
  int64_t counted_ns_;
  uint64_t total_ns_ = 0;
};

}  // namespace tracerd::event

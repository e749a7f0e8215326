// Events counted by their call stacks: what reports, `top` and flame graphs are made from.

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "tracerd/client/event.h"

namespace tracerd::profile {

struct Amount {
  uint64_t count = 0;   // of events
  uint64_t weight = 0;  // the sum of the samples' periods; another event weighs 1

  Amount& operator+=(const Amount& other) {
    count += other.count;
    weight += other.weight;
    return *this;
  }
};

// Events whose weights can be added up: those of one name, or all entries, or all returns.
struct Series {
  std::set<std::string> events;
  client::CallRole role = client::CallRole::kNone;
  bool sampled = false;
  bool weighs_time = false;  // in nanoseconds
  bool even = true;          // all of its events weigh the same
  Amount total;

  // Its one event, or "calls" or "returns".
  std::string Name() const;
};

struct Thread {
  std::string_view host;
  uint32_t pid = 0;
  uint32_t tid = 0;
  std::string_view comm;
};

// The events of one series, thread and stack.
struct Sample {
  uint32_t series = 0;
  uint32_t thread = 0;
  uint32_t stack = 0;
  Amount amount;
};

// Its text belongs to it, and need not be UTF-8. Frames have no addresses, and always a function:
// where that is not known, the name of the module in brackets. A stack that lacks its outer frames
// begins with the frame "[cut]".
class Profile {
 public:
  // Of samples and stack frames together. Each takes about 60 bytes.
  static constexpr size_t kDefaultLimit = size_t{1} << 23;

  // Once `limit` is reached, events of new stacks or threads are counted under "[other]".
  explicit Profile(size_t limit = kDefaultLimit) : limit_(limit) {}
  Profile(Profile&&) = default;
  Profile& operator=(Profile&&) = default;

  // An event without a stack counts for the function of its probe, or else under its own name.
  void Add(const client::Batch& batch);

  // One entry, with these functions for its stack. The outermost comes first, and there is one.
  void AddCall(const client::Schema& schema, const client::Task& task, client::Time time,
               std::span<const std::string_view> functions);

  // Like Add(batch), for those of its events that `wanted` accepts.
  template <typename Wanted>
  void AddIf(const client::Batch& batch, Wanted wanted) {
    BeginBatch(batch);
    for (const client::Event& event : batch) {
      if (wanted(event)) AddOfBatch(event);
    }
  }

  const std::vector<Series>& series() const { return series_; }
  const std::vector<Thread>& threads() const { return threads_; }
  const std::vector<Sample>& samples() const { return samples_; }
  const std::vector<client::Frame>& frames() const { return frames_; }
  uint64_t overflowed() const { return overflowed_; }  // events under "[other]"
  client::Time from() const { return from_; }          // of the first event
  client::Time to() const { return to_; }

  // Sets `frames` to positions in frames(), the outermost first. There is at least one.
  void FramesOf(const Sample& sample, std::vector<uint32_t>& frames) const;

  // Those that are worth showing: returns only repeat the calls, if there are any of those.
  std::vector<uint32_t> ShownSeries() const;

 private:
  static constexpr uint32_t kRoot = UINT32_MAX;
  static constexpr uint32_t kNone = UINT32_MAX - 1;

  struct Node {
    uint32_t parent;
    uint32_t frame;
  };
  struct Source {
    uint32_t series = 0;
    std::optional<size_t> period_field;
  };

  void BeginBatch(const client::Batch& batch);
  void AddOfBatch(const client::Event& event);
  void Count(Sample event, client::Time time);

  bool IsFull() const;
  std::string_view Keep(std::string_view text);
  const Source& SourceOf(const client::Schema& schema);
  // With `may_add` false, these give kNone for what is new.
  uint32_t ThreadOf(const Thread& thread, bool may_add);
  uint32_t Extend(uint32_t stack, client::Frame frame, bool may_add);
  uint32_t StackOf(const client::Event& event);

  size_t limit_;
  std::vector<Series> series_;
  std::vector<Thread> threads_;
  std::vector<Sample> samples_;
  std::vector<client::Frame> frames_;
  std::vector<Node> nodes_;
  std::deque<std::string> texts_;
  size_t text_bytes_ = 0;
  uint64_t overflowed_ = 0;
  client::Time from_ = client::Time::max();
  client::Time to_;

  using Text = std::string_view;
  absl::flat_hash_map<Text, bool> kept_;
  absl::flat_hash_map<const client::Schema*, Source> sources_;
  absl::flat_hash_map<std::tuple<Text, uint32_t, uint32_t, Text>, uint32_t> thread_ids_;
  absl::flat_hash_map<std::tuple<Text, Text, Text, Text, uint32_t, bool>, uint32_t> frame_ids_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> node_ids_;
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, uint32_t>, uint32_t> sample_ids_;

  // By position in the current batch.
  std::vector<std::optional<uint32_t>> batch_threads_;
  std::vector<std::optional<uint32_t>> batch_stacks_;
};

// A C++ function's name without its parameters.
std::string_view WithoutParameters(std::string_view function);

// The last part of a path.
std::string_view BaseName(std::string_view path);

}  // namespace tracerd::profile

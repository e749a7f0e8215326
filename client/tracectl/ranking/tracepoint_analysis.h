// An analysis of a fixed set of tracepoints: what it asks for, and how it reads their events.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "client/tracectl/analysis.h"
#include "client/tracectl/ranking/host_names.h"
#include "client/tracectl/ranking/stack_table.h"
#include "client/tracectl/ranking/waits.h"

namespace tracerd::tracectl {

// Targets, and those of AnalysisOptions(). A filter would part events from those that they pair
// with, so there is none.
std::vector<Option> TracepointAnalysisOptions(StreamSettings& settings);

// Has a refusal of an unknown event say that the kernel lacks it, and then `advice`.
void ExplainMissingTracepoints(StreamSettings& settings, const std::string& advice);

// For a verb that needs the events of other processes too, and so must itself apply -p and -t to a
// recording.
class RecordedTasks {
 public:
  RecordedTasks() = default;
  // Takes them out of `playback`.
  explicit RecordedTasks(client::Playback& playback);

  bool empty() const { return pids_.empty() && tids_.empty(); }
  bool Cover(const client::Task& task) const;

 private:
  std::vector<uint32_t> pids_;
  std::vector<uint32_t> tids_;
};

// "629384.650566", as `trace` shows a time.
std::string FormatMono(uint64_t mono_ns);

// "nginx 812/815", or without the pid where that is the tid or is not known.
std::string FormatTask(std::string_view comm, uint32_t pid, uint32_t tid);

void AddTask(std::string_view comm, uint32_t pid, uint32_t tid, JsonObject& record);

// The keys that say when the worst wait began.
void AddWorstTime(const Waits& waits, bool quote_int64, JsonObject& record);

class TracepointAnalysis : public Analysis {
 public:
  using Analysis::Analysis;

  absl::Status Begin(client::Stream& stream) override;

 protected:
  // What the events of one tracepoint mean to the analysis, and which of their fields it reads.
  struct Reading {
    uint8_t role = 0;
    std::vector<std::string_view> fields;
  };

  // An event, with the fields that its Reading named.
  struct Hit {
    const client::Event& event;
    const std::vector<size_t>& fields;
    uint8_t role;
    uint32_t host;

    uint64_t Number(size_t field) const { return event.field(fields[field]).bits(); }
    std::string_view Text(size_t field) const { return event.field(fields[field]).bytes(); }
  };

  // Fails if a recording lacks what the analysis needs.
  virtual absl::Status CheckEvents() = 0;
  // Nothing for an event that is of no use.
  virtual std::optional<Reading> ReadingOf(std::string_view name) const = 0;
  virtual void OnHit(const Hit& hit) = 0;
  virtual absl::Status AfterBatch() { return absl::OkStatus(); }

  // Whether the stream has that event.
  bool Has(std::string_view name) const;
  // Fails unless it has `name`, with or without a suffix. `verb` is the one that would record it.
  absl::Status Require(std::string_view name, std::string_view verb) const;

  const client::Stack* Keep(const client::Event& event) { return stacks_.Keep(event); }

  const HostNames& hosts() const { return hosts_; }

  // A notice of the analysis's own.
  absl::Status Warn(const std::string& code, const std::string& message);
  // `verb` is the one that would record them.
  absl::Status WarnOfNoStacks(std::string_view verb);
  // Says which of the bounds on its memory were reached, and whether stacks were dropped.
  absl::Status WarnOfLimits(const client::Summary& summary, bool groups_full);

 private:
  struct Binding {
    std::optional<uint8_t> role;
    std::vector<size_t> fields;
  };

  absl::Status OnBatch(const client::Batch& batch) final;
  absl::StatusOr<Binding> Bind(const client::Schema& schema) const;

  std::vector<std::string> events_;
  HostNames hosts_;
  absl::flat_hash_map<const client::Schema*, Binding> bindings_;
  StackTable stacks_;
  client::Time last_time_;
};

}  // namespace tracerd::tracectl

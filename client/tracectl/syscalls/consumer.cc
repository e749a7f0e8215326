#include "client/tracectl/syscalls/consumer.h"

#include <algorithm>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "client/tracectl/output/table.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

constexpr char kMajorFaults[] = "major-faults";
constexpr char kMinorFaults[] = "minor-faults";

// Only the header of a regular file can be read ahead.
bool IsRecorded(const client::Playback& playback, const std::string& event) {
  return std::ranges::any_of(playback.files, [&](const std::string& file) {
    const absl::StatusOr<client::RecordingInfo> info = client::ReadRecordingInfo(file);
    return info.ok() && std::ranges::count(info->events, event) != 0;
  });
}

std::optional<uint64_t> Number(const client::Event& event, std::string_view name) {
  const std::optional<client::Value> value = event.Find(name);
  const bool present = value && value->missing() == client::MissingReason::kNone;
  return present ? std::optional(value->bits()) : std::nullopt;
}

PageFault ReadFault(const client::Event& event) {
  PageFault fault{.major = event.probe() == kMajorFaults,
                  .ip = Number(event, "ip").value_or(0),
                  .address = Number(event, "address").value_or(0),
                  .offset = Number(event, "mapped_offset")};
  const client::Stack* stack = event.stack();
  if (stack != nullptr && !stack->frames.empty()) fault.frame = stack->frames.data();
  if (const std::optional<client::Value> file = event.Find("mapped_file")) {
    fault.file = {file->bytes(), file->truncated(), file->missing()};
  }
  if (fault.file.bytes.empty()) fault.offset.reset();
  return fault;
}

}  // namespace

bool Delivery::is_end() const { return signal == SIGKILL; }

void ChooseSystemCallEvents(const CallFilter& filter, bool faults, StreamSettings& settings) {
  const bool live = settings.playback.files.empty();
  std::vector<std::string>& events = live ? settings.subscription.events : settings.playback.events;
  events = {syscalls::kEventName};
  if (filter.signals && (live || IsRecorded(settings.playback, syscalls::kSignalEventName))) {
    events.emplace_back(syscalls::kSignalEventName);
  }
  if (faults) events.insert(events.end(), {kMajorFaults, kMinorFaults});
  if (filter.text.empty()) return;

  std::string& text = live ? settings.subscription.filter : settings.playback.filter;
  // Only a call has a number.
  const std::string own = "(missing(number) || " + filter.text + ")";
  text = Trim(text).empty() ? own : "(" + text + ") && " + own;
}

absl::Status SystemCallConsumer::OnBatch(const client::Batch& batch) {
  std::vector<std::optional<SystemCallReader>> readers;
  for (const client::Schema* schema : batch.schemas()) {
    readers.emplace_back();
    if (schema->probe != syscalls::kEventName) continue;
    ASSIGN_OR_RETURN(readers.back(), SystemCallReader::Create(*schema));
  }
  view_.Prepare(batch);
  for (const client::Event& event : batch) {
    if (const std::optional<SystemCallReader>& reader = readers[event.schema_index()]) {
      view_.Add(event, reader->Read(event));
    } else if (event.probe() == syscalls::kSignalEventName) {
      view_.Add(event, Delivery{static_cast<int>(Number(event, "sig").value_or(0)),
                                static_cast<int>(Number(event, "code").value_or(0))});
    } else {
      view_.Add(event, ReadFault(event));
    }
  }
  return Flush();
}

absl::Status SystemCallConsumer::Finish(const client::Summary& summary) {
  view_.Finish();
  RETURN_IF_ERROR(Flush());
  if (summary.undecided != 0) {
    Say("left out " + Count(summary.undecided, "call") +
        " for which a value that the selection needs is cut or missing");
  }
  return absl::OkStatus();
}

absl::Status SystemCallConsumer::Flush() {
  if (text_.empty()) return absl::OkStatus();
  absl::Status status = output().Write(text_.view());
  text_.Clear();
  return status;
}

}  // namespace tracerd::tracectl

#include "client/tracectl/stream_printer.h"

#include "client/tracectl/output/probe_report.h"
#include "client/tracectl/output/recorder_report.h"
#include "client/tracectl/output/stream_records.h"
#include "client/tracectl/output/table.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

// Names a few, and counts many.
std::string Enumerate(const std::vector<std::string>& names, std::string_view noun) {
  constexpr size_t kMostNamed = 4;
  return names.size() <= kMostNamed ? Join(names, ", ") : Count(names.size(), noun);
}

// The probes of a glob mostly share their caveats, so each is said once.
void SayCaveats(const std::vector<client::Probe>& probes) {
  std::map<std::string, std::vector<std::string>> probes_by_caveat;
  for (const client::Probe& probe : probes) {
    for (const auto& caveat : Caveats(probe)) probes_by_caveat[caveat].push_back(probe.name);
  }
  for (const auto& [caveat, names] : probes_by_caveat) {
    Say(Enumerate(names, "probe") + ": " + caveat);
  }
}

// What is wrong with a recording or a host is said on standard error even beside JSON.
bool IsWarning(const auto&) { return false; }
bool IsWarning(const client::Notice& notice) {
  return notice.code.starts_with("recording_") || notice.code == "write_failed" ||
         notice.code == "host_failed";
}

}  // namespace

StreamPrinter::StreamPrinter(Output& output, bool json, bool quote_int64)
    : output_(output),
      json_(json),
      formatter_(json ? MakeJsonFormatter(quote_int64) : MakeTextFormatter()) {}

absl::Status StreamPrinter::Begin(client::Stream& stream) {
  SayCaveats(stream.private_probes());
  if ((stream.id() != 0 || !stream.hosts().empty()) && isatty(STDERR_FILENO) != 0) {
    Say("tracing " + Enumerate(stream.events(), "event") + "; Ctrl-C ends it");
  }
  // Writing nothing still empties a file of its old contents.
  if (!json_) return output_.Write("");
  JsonObject ready("ready");
  ready.AddIfSet("stream_id", stream.id())
      .Add("events", stream.events())
      .AddIfSet("hosts", stream.hosts());
  if (stream.recording()) ready.Add("recording", RecordingJson(*stream.recording()));
  return output_.Write(ready.Line());
}

absl::Status StreamPrinter::PrintOne(const client::Batch& batch) {
  lines_.Clear();
  formatter_->Append(batch, lines_);
  return output_.Write(lines_.view());
}

template <typename T>
absl::Status StreamPrinter::PrintOne(const T& message) {
  if (!json_ || IsWarning(message)) Say(Sentence(message));
  return json_ ? output_.Write(Record(message).Line()) : absl::OkStatus();
}

absl::Status StreamPrinter::Take(const client::Message& message) {
  return std::visit([this](const auto& each) { return this->PrintOne(each); }, message);
}

}  // namespace tracerd::tracectl

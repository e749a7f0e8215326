#include "client/tracectl/output/stream_records.h"

#include <fmt/format.h>

#include "client/tracectl/output/table.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

std::string_view Cause(client::LossStage stage) {
  switch (stage) {
    case client::LossStage::kRing:
      return "a CPU's ring was full; narrow the target, or raise tracerd's --ring-size";
    case client::LossStage::kQueue:
      return "the output was read too slowly; add a --filter, or raise --queue-size";
    case client::LossStage::kDecode:
      return "their records could not be decoded";
    case client::LossStage::kDisk:
      return "the recording could not be written, or is damaged";
    case client::LossStage::kNetwork:
      return "the connection broke, and they were no longer kept when it was made again";
  }
  return "the cause is of a kind that this tracectl does not know";
}

std::string From(const std::string& host) { return host.empty() ? "" : host + ": "; }

JsonObject WithCounts(JsonObject record, const client::Summary& summary) {
  return record.Add("delivered", summary.delivered)
      .Add("filtered", summary.filtered)
      .Add("undecided", summary.undecided)
      .Add("lost", summary.lost)
      .Add("complete", summary.complete)
      .Add("end_reason", Name(summary.end_reason))
      .AddIfSet("throttled", summary.throttled)
      .AddIfSet("missed", summary.missed)
      .AddIfSet("late", summary.late)
      .AddIfSet("stacks_dropped", summary.stacks_dropped)
      .AddIfSet("stacks_cut", summary.stacks_cut);
}

JsonObject HostJson(const client::Summary& summary) {
  JsonObject object = WithCounts(JsonObject().Add("host", summary.host), summary);
  if (summary.failure.ok()) return object;
  return object.Add("error", JsonObject()
                                 .Add("reason", ReasonOf(summary.failure))
                                 .Add("message", MessageOf(summary.failure)));
}

}  // namespace

JsonObject Record(const client::Lost& lost) {
  return JsonObject("lost")
      .Add("time", lost.time)
      .Add("count", lost.count)
      .Add("stage", Name(lost.stage))
      .AddIfSet("host", lost.host);
}

JsonObject Record(const client::Gap& gap) {
  JsonObject record("gap");
  record.Add("probe", gap.probe).Add("from", gap.from);
  if (gap.to) record.Add("to", *gap.to);
  return record.Add("reason", gap.reason).AddIfSet("host", gap.host);
}

JsonObject Record(const client::Notice& notice) {
  return JsonObject("notice")
      .Add("time", notice.time)
      .Add("code", notice.code)
      .AddIfSet("probe", notice.probe)
      .Add("message", notice.message)
      .AddIfSet("host", notice.host);
}

JsonObject Record(const client::Summary& summary) {
  return WithCounts(JsonObject("summary"), summary).AddIfSet("hosts", Map(summary.hosts, HostJson));
}

std::string Sentence(const client::Lost& lost) {
  return From(lost.host) +
         fmt::format("lost {}: {}", Count(lost.count, "event"), Cause(lost.stage));
}

std::string Sentence(const client::Gap& gap) {
  const std::string what = !gap.probe.empty() ? Quoted(gap.probe)
                           : gap.host.empty() ? "the recorder"
                                              : "the stream";
  if (!gap.to) {
    return From(gap.host) + fmt::format("gap: {} is not armed since {} ({})", what,
                                        FormatTime(gap.from), gap.reason);
  }
  return From(gap.host) + fmt::format("gap: {} was not armed for {:.3f} s ({})", what,
                                      std::chrono::duration<double>(*gap.to - gap.from).count(),
                                      gap.reason);
}

std::string Sentence(const client::Notice& notice) {
  return From(notice.host) + From(notice.probe) + notice.message;
}

std::string Sentence(const client::Summary& summary) {
  std::string text = Count(summary.delivered, "event") + " delivered";
  if (summary.filtered != 0) text += fmt::format(", {} filtered", summary.filtered);
  if (summary.undecided != 0) text += fmt::format(" ({} undecided)", summary.undecided);
  text += fmt::format(", {} lost", summary.lost);
  if (summary.missed != 0) text += fmt::format(", {} missed by the kernel", summary.missed);
  if (summary.throttled != 0) text += ", sampling throttled " + Count(summary.throttled, "time");
  if (summary.late != 0) text += fmt::format(", {} out of order", summary.late);
  if (summary.stacks_dropped != 0)
    text += ", " + Count(summary.stacks_dropped, "stack") + " dropped";
  if (summary.stacks_cut != 0) text += ", " + Count(summary.stacks_cut, "stack") + " cut";
  if (!summary.complete) text += "; the trace is incomplete";
  if (summary.hosts.size() < 2) return text;
  for (const client::Summary& one : summary.hosts) {
    const std::string failure = MessageOf(one.failure);
    text += "\n  " + From(one.host) + Sentence(one) +
            (failure.empty() ? "" : "; failed: " + failure.substr(0, failure.find('\n')));
  }
  return text;
}

}  // namespace tracerd::tracectl

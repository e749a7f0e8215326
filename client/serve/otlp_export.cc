#include "client/serve/otlp_export.h"

#include <fmt/format.h>

#include <utility>

#include "client/serve/otlp_logs.h"
#include "client/serve/otlp_metrics.h"
#include "client/serve/pause.h"
#include "client/serve/scrape.h"
#include "client/tracectl/output/table.h"

namespace tracerd::serve {
namespace {

constexpr std::chrono::seconds kFlushTime(10);
constexpr std::chrono::seconds kLossCheckPeriod(1);

void SayAccount(const Account& account, uint64_t lost_before, std::string_view noun) {
  std::vector<std::string> causes;
  for (size_t i = 0; i < kLossCount; ++i) {
    if (account.lost[i] != 0)
      causes.push_back(fmt::format("{} {}", account.lost[i], kLossNames[i]));
  }
  if (lost_before != 0) causes.push_back(fmt::format("{} daemon", lost_before));
  tracectl::Say(fmt::format("{} exported, {} lost{}", tracectl::Count(account.sent, noun),
                            account.AllLost() + lost_before,
                            causes.empty() ? "" : " (" + Join(causes, ", ") + ")"));
}

uint64_t LostBefore(const std::list<EventExport>& streams) {
  uint64_t lost = 0;
  for (const EventExport& stream : streams) lost += stream.lost();
  return lost;
}

}  // namespace

OtlpExport::OtlpExport(OtlpSettings settings, const Daemons& daemons,
                       const std::function<void(absl::Status)>& fail)
    : settings_(std::move(settings)),
      daemons_(daemons),
      logs_(*settings_.endpoint, "logs", settings_.retry_for),
      metrics_(*settings_.endpoint, "metrics", settings_.retry_for) {
  if (settings_.events) {
    for (const std::string& host : daemons.all()) {
      streams_.emplace_back(daemons, host, *settings_.events,
                            ResourceOf(host, settings_.endpoint->resource), logs_);
    }
    threads_.emplace_back([this](const std::stop_token& stop) {
      while (Pause(stop, kLossCheckPeriod)) {
        if (logs_.is_worth_telling()) TellLoss();
      }
    });
  }
  for (EventExport& stream : streams_) {
    threads_.emplace_back([&stream, fail](const std::stop_token& stop) {
      if (const absl::Status status = stream.Run(stop); !status.ok()) fail(status);
    });
  }
  if (settings_.logs_only) return;
  threads_.emplace_back([this](const std::stop_token& stop) {
    do {
      PushMetrics([&stop] { return stop.stop_requested(); });
    } while (Pause(stop, settings_.interval));
  });
}

void OtlpExport::PushMetrics(const std::function<bool()>& cancelled) {
  Families families = Scrape(daemons_, daemons_.all(), cancelled);
  // A scrape that was cut short would call the daemon down.
  if (cancelled()) return;
  AddMetrics(families);
  for (Parcel& parcel :
       MetricParcels(families, settings_.endpoint->resource, std::chrono::system_clock::now())) {
    metrics_.Put(std::move(parcel));
  }
}

void OtlpExport::TellLoss() {
  const Account account = logs_.account();
  const uint64_t untold = account.AllLost() - account.told;
  if (untold == 0) return;
  const auto record = tracectl::JsonObject("lost")
                          .Add("time", client::Time(std::chrono::system_clock::now()))
                          .Add("count", untold)
                          .Add("stage", "export");
  const Pairs resource = ResourceOf("", settings_.endpoint->resource);
  Parcel parcel = RecordParcel("lost", record.Text(), true, resource);
  parcel.tells = untold;
  logs_.Put(std::move(parcel));
}

void OtlpExport::AddMetrics(Families& families) const {
  for (const Outbox* outbox : {&logs_, &metrics_}) {
    const auto add = [&](const std::string& name, std::string_view help, uint64_t value,
                         std::string_view reason = "") {
      Sample sample{.labels = {{"signal", outbox->signal()}},
                    .start = start_,
                    .value = static_cast<double>(value)};
      if (!reason.empty()) sample.labels.emplace_back("reason", reason);
      families.Add("tracerd_otlp_" + name, help, std::move(sample));
    };
    constexpr std::string_view kLostHelp = "Events and data points that the collector has not got.";
    const Account account = outbox->account();
    add("sent_total", "Events and data points that the collector has taken.", account.sent);
    for (size_t i = 0; i < kLossCount; ++i) {
      if (i != kShutdown) add("lost_total", kLostHelp, account.lost[i], kLossNames[i]);
    }
    if (outbox == &logs_) add("lost_total", kLostHelp, LostBefore(streams_), "daemon");
    add("waiting", "Events and data points that wait for the collector.", account.waiting);
    add("waiting_bytes", "The size of what waits for the collector.", account.waiting_bytes);
    add("failed_requests_total", "Requests that the collector has not taken.",
        account.failed_requests);
  }
  for (const EventExport& stream : streams_) {
    families.Add("tracerd_otlp_subscribed", "1 if there is a stream of the events to export.",
                 {.host = stream.host(), .value = stream.is_armed() ? 1.0 : 0.0});
  }
}

void OtlpExport::Finish() {
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
  TellLoss();
  if (!settings_.logs_only) PushMetrics([] { return false; });
  const auto deadline = Outbox::Clock::now() + kFlushTime;
  std::jthread other([&] { metrics_.Close(deadline); });
  logs_.Close(deadline);
  other.join();
  if (!settings_.logs_only) SayAccount(metrics_.account(), 0, "data point");
  if (settings_.events) SayAccount(logs_.account(), LostBefore(streams_), "event");
}

}  // namespace tracerd::serve

// Pushes events as logs, and all that /metrics has as metrics, to an OpenTelemetry collector.

#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <optional>
#include <thread>
#include <vector>

#include "client/serve/event_export.h"
#include "client/serve/family.h"

namespace tracerd::serve {

struct OtlpSettings {
  std::optional<Endpoint> endpoint;
  std::chrono::nanoseconds interval = std::chrono::seconds(15);
  std::chrono::nanoseconds retry_for = std::chrono::minutes(1);
  bool logs_only = false;
  std::optional<client::Subscription> events;
};

class OtlpExport {
 public:
  // Starts at once. `fail` is called, on another thread, if the events can never be had.
  OtlpExport(OtlpSettings settings, const Daemons& daemons,
             const std::function<void(absl::Status)>& fail);

  // Its own account. Any thread may ask.
  void AddMetrics(Families& families) const;

  // Ends the streams, sends what is left for a few seconds, and says what became of it all.
  void Finish();

 private:
  void PushMetrics(const std::function<bool()>& cancelled);
  // Tells the collector of the events that it has not got, and has not been told of.
  void TellLoss();

  const OtlpSettings settings_;
  const Daemons& daemons_;
  const client::Time start_ = std::chrono::system_clock::now();
  Outbox logs_;
  Outbox metrics_;
  std::list<EventExport> streams_;
  std::vector<std::jthread> threads_;
};

}  // namespace tracerd::serve

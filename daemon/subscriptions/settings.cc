#include "daemon/subscriptions/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "daemon/state/times.h"
#include "daemon/subscriptions/subscriber.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/filter/filter.h"

namespace tracerd::subscriptions {
namespace {

constexpr size_t kMaxBatchBytes = size_t{256} << 10;

absl::Status BadRequest(std::string_view message) {
  return InvalidArgument("BAD_REQUEST", message);
}

absl::StatusOr<pipeline::Details> ReadDetails(const v1::SubscribeRequest& request) {
  pipeline::Details details;
  for (const int detail : request.details()) {
    if (detail == v1::DETAIL_UNSPECIFIED || !v1::Detail_IsValid(detail)) {
      return BadRequest(fmt::format("this daemon knows no detail with the number {}", detail));
    }
    details.ppid |= detail == v1::DETAIL_PPID;
    details.uid |= detail == v1::DETAIL_UID;
    details.exe |= detail == v1::DETAIL_EXE;
    details.cmdline |= detail == v1::DETAIL_CMDLINE;
    details.ancestors |= detail == v1::DETAIL_ANCESTORS;
    details.unit |= detail == v1::DETAIL_UNIT;
    details.container |= detail == v1::DETAIL_CONTAINER;
    details.pod |= detail == v1::DETAIL_POD;
  }
  return details;
}

absl::StatusOr<std::optional<double>> ReadBudget(const v1::SubscribeRequest& request) {
  const v1::Budget& budget = request.budget();
  if (budget.has_cpu_share()) {
    if (budget.cpu_share() > 0) return budget.cpu_share();
    return BadRequest("a budget must be above 0");
  }
  if (budget.unlimited() || request.target().start_at_exec()) return INFINITY;
  return std::nullopt;
}

}  // namespace

absl::StatusOr<Settings> ReadSettings(const v1::SubscribeRequest& request,
                                      const probes::Caller& caller) {
  if (request.events().empty() && request.events_or_specs().empty() && !request.has_sampling() &&
      !request.has_counting()) {
    return InvalidArgument("NO_EVENT", "no event was named\n  `tracectl events` lists them");
  }
  if (!v1::Encoding_IsValid(request.encoding())) {
    return BadRequest(fmt::format("this daemon knows no encoding with the number {}",
                                  static_cast<int>(request.encoding())));
  }
  if (request.has_since()) return BadRequest("only a recorder can go back in time");
  Settings settings{.count = request.count()};
  settings.queue_bytes = request.queue_bytes() == 0 ? kDefaultQueueBytes : request.queue_bytes();
  if (settings.queue_bytes < kMinQueueBytes || settings.queue_bytes > kMaxQueueBytes) {
    return BadRequest(fmt::format("the queue's size must be from {} to {}",
                                  FormatSize(kMinQueueBytes), FormatSize(kMaxQueueBytes)));
  }
  ASSIGN_OR_RETURN(settings.details, ReadDetails(request));
  ASSIGN_OR_RETURN(settings.stack,
                   stacks::ReadOptions(request, caller.rights.kernel && !caller.rights.confined));
  ASSIGN_OR_RETURN(settings.budget, ReadBudget(request));
  if (request.has_duration()) {
    ASSIGN_OR_RETURN(settings.duration_ns, state::ReadNs(request.duration(), "the duration"));
  }
  if (!Trim(request.filter()).empty()) {
    ASSIGN_OR_RETURN(settings.filter, spec::ParseFilter(request.filter()));
  }
  ASSIGN_OR_RETURN(settings.target, capture::ResolveTarget(request.target(), caller.viewpoint(),
                                                           caller.rights.confined));
  return settings;
}

absl::Status CheckFilter(const spec::Filter& filter, const std::vector<Event>& events,
                         pipeline::Details& details) {
  std::optional<std::map<size_t, absl::Status>> common;
  for (const Event& event : events) {
    const std::optional<event::Fields> fields = event.Fields();
    filter::Binding binding = filter::BindFilter(filter, fields.value_or(event::Fields()));
    if (!fields) binding.problems.clear();  // it may turn out to have any field
    if (!common) common = binding.problems;
    std::erase_if(*common, [&](const auto& one) { return !binding.problems.contains(one.first); });
    details |= binding.details;
  }
  return !common || common->empty() ? absl::OkStatus() : common->begin()->second;
}

size_t MaxBatchBytes(const Settings& settings) {
  return std::min(kMaxBatchBytes, settings.queue_bytes / 4);
}

bool CanShare(const Settings& one, const Settings& other) {
  const auto same_event = [](const Event& a, const Event& b) {
    const auto key = [](const Event& event) { return event.sampler ? event.sampler->key() : ""; };
    return a.name == b.name && a.probe == b.probe && key(a) == key(b);
  };
  const auto text = [](const Settings& settings) {
    return settings.filter ? settings.filter->text : "";
  };
  return one.count == 0 && !one.roots == !other.roots && other.count == 0 &&
         one.target == other.target && one.budget == other.budget && one.details == other.details &&
         one.stack == other.stack && text(one) == text(other) &&
         MaxBatchBytes(one) == MaxBatchBytes(other) &&
         std::ranges::equal(one.events, other.events, same_event);
}

}  // namespace tracerd::subscriptions

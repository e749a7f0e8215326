#include "client/serve/listings.h"

#include <algorithm>

#include "client/serve/processes.h"
#include "client/tracectl/option_values.h"
#include "client/tracectl/options.h"
#include "client/tracectl/output/daemon_report.h"
#include "client/tracectl/output/metric_report.h"
#include "client/tracectl/output/probe_report.h"
#include "client/tracectl/output/source_report.h"

namespace tracerd::serve {
namespace {

using client::Client;
using tracectl::JsonObject;
using tracectl::Map;
using Records = std::vector<JsonObject>;
using Ask = std::function<absl::StatusOr<Records>(const Client&)>;
using Words = std::vector<std::string>;

constexpr uint64_t kDefaultLimit = 1000;
constexpr std::chrono::seconds kAnswerTime(10);

enum class Reach : uint8_t {
  kAll,       // about state, which a healthy daemon tells at once
  kAllSlow,   // it may have to read debug data, for as long as the peer waits
  kFirstSlow  // the same, and the answer is much the same everywhere
};

Response ListResponse(const Records& records) {
  std::string text = "[";
  for (const JsonObject& record : records) text += (text.size() > 1 ? ",\n" : "") + record.Text();
  Response response = JsonResponse(text + "]");
  response.compress = true;
  return response;
}

// `ask` runs once `options` are set. The request fails only if every daemon does.
absl::StatusOr<Response> List(const Context& context, const Request& request, Reach reach,
                              const Options& options, const Ask& ask) {
  ASSIGN_OR_RETURN(Hosts hosts, ReadParameters(context, request, options));
  if (reach == Reach::kFirstSlow && !Find(request.parameters, "host")) hosts.resize(1);
  Patience patience{request.cancelled};
  if (reach == Reach::kAll) patience.limit = kAnswerTime;
  std::vector<Records> answers(hosts.size());
  const std::vector<absl::Status> results =
      context.daemons.AskEach(hosts, patience, [&](size_t i, const Client& client) -> absl::Status {
        ASSIGN_OR_RETURN(answers[i], ask(client));
        return absl::OkStatus();
      });
  if (std::ranges::none_of(results, &absl::Status::ok)) return results[0];
  Records all;
  for (size_t i = 0; i < hosts.size(); ++i) {
    if (!results[i].ok()) answers[i] = {ErrorRecord(results[i])};
    for (JsonObject& record : answers[i])
      all.push_back(std::move(record.AddIfSet("host", hosts[i])));
  }
  return ListResponse(all);
}

tracectl::Option LimitParameter(uint64_t& limit) {
  return {"--limit", "N", "", tracectl::Store(limit, tracectl::ParseCount)};
}

tracectl::Option OneWordParameter(const std::string& name, std::string& word) {
  return {"--" + name, "WORD", "", tracectl::Store(word, tracectl::Verbatim)};
}

template <typename T, typename Convert>
Records Limited(std::vector<T>& items, uint64_t limit, Convert convert) {
  const size_t more = items.size() - std::min<size_t>(items.size(), limit);
  items.resize(items.size() - more);
  Records records = Map(items, convert);
  if (more != 0) records.push_back(JsonObject("more").Add("count", more));
  return records;
}

absl::StatusOr<Response> Status(const Context& context, const Request& request) {
  return List(context, request, Reach::kAll, {}, [](const Client& client) -> Ask::result_type {
    ASSIGN_OR_RETURN(const client::DaemonStatus status, client.GetStatus());
    return Records{tracectl::StatusRecord(status)};
  });
}

absl::StatusOr<Response> Streams(const Context& context, const Request& request) {
  return List(context, request, Reach::kAll, {}, [](const Client& client) -> Ask::result_type {
    ASSIGN_OR_RETURN(const auto streams, client.ListStreams());
    return Map(streams, tracectl::StreamRecord);
  });
}

absl::StatusOr<Response> Probes(const Context& context, const Request& request) {
  Words names;
  const auto ask = [&](const Client& client) -> Ask::result_type {
    ASSIGN_OR_RETURN(const auto probes, client.ListProbes(names));
    return Map(probes, tracectl::ProbeRecord);
  };
  return List(context, request, Reach::kAll, {WordsParameter("name", names)}, ask);
}

absl::StatusOr<Response> Metrics(const Context& context, const Request& request) {
  Words names;
  const auto ask = [&](const Client& client) -> Ask::result_type {
    ASSIGN_OR_RETURN(const auto metrics, client.ListMetrics(names));
    return Map(metrics,
               [](const client::Metric& metric) { return tracectl::MetricRecord(metric); });
  };
  return List(context, request, Reach::kAll, {WordsParameter("name", names)}, ask);
}

absl::StatusOr<Response> Events(const Context& context, const Request& request) {
  Words names;
  uint64_t limit = kDefaultLimit;
  const auto ask = [&](const Client& client) -> Ask::result_type {
    ASSIGN_OR_RETURN(auto events, client.ListEvents(names));
    return Limited(events, limit, tracectl::EventRecord);
  };
  return List(context, request, Reach::kFirstSlow,
              {WordsParameter("name", names), LimitParameter(limit)}, ask);
}

absl::StatusOr<Response> Functions(const Context& context, const Request& request) {
  client::Scope scope;
  std::string glob;
  uint64_t limit = kDefaultLimit;
  const auto ask = [&](const Client& client) -> Ask::result_type {
    ASSIGN_OR_RETURN(client::FunctionList list, client.ListFunctions(scope, glob));
    return Limited(list.functions, limit, [&](const client::Function& function) {
      return tracectl::FunctionRecord(list, function);
    });
  };
  const Options own = {OneWordParameter("name", glob), LimitParameter(limit)};
  return List(context, request, Reach::kFirstSlow, tracectl::ScopeOptions(scope) + own, ask);
}

absl::StatusOr<Response> Lines(const Context& context, const Request& request) {
  if (!Find(request.parameters, "place")) return MissingParameter("place");
  client::Scope scope;
  std::string place;
  const auto ask = [&](const Client& client) -> Ask::result_type {
    ASSIGN_OR_RETURN(const client::LineList list, client.ListLines(scope, place));
    Records records;
    for (const client::Listing& listing : list.listings) {
      for (const auto& line : listing.lines) {
        records.push_back(tracectl::LineRecord(list, listing, line));
      }
    }
    return records;
  };
  const Options own = {OneWordParameter("place", place)};
  return List(context, request, Reach::kFirstSlow, tracectl::ScopeOptions(scope) + own, ask);
}

absl::StatusOr<Response> Variables(const Context& context, const Request& request) {
  if (!Find(request.parameters, "place")) return MissingParameter("place");
  client::Scope scope;
  std::string place;
  const auto ask = [&](const Client& client) -> Ask::result_type {
    ASSIGN_OR_RETURN(const client::VariableList list, client.ListVariables(scope, place));
    return Map(list.sites, [&](const auto& site) { return tracectl::VariablesRecord(list, site); });
  };
  const Options own = {OneWordParameter("place", place), tracectl::NoInlinesOption(scope)};
  return List(context, request, Reach::kFirstSlow, tracectl::ScopeOptions(scope) + own, ask);
}

absl::StatusOr<Response> AddProbes(const Context& context, const Request& request) {
  if (!Find(request.parameters, "spec")) return MissingParameter("spec");
  client::Scope scope;
  client::AddOptions wanted;
  Words specs;
  tracectl::Option words = WordsParameter("spec", specs);
  words.finish = [&](const tracectl::Invocation&) {
    return wanted.dry_run ? absl::OkStatus() : RequireProbes(context, "add a probe");
  };
  const auto ask = [&](const Client& client) -> Ask::result_type {
    ASSIGN_OR_RETURN(const auto probes, client.AddProbes(specs, scope, wanted));
    return Map(probes, [](const client::AddedProbe& added) {
      return tracectl::ProbeRecord(added.probe).Add("change", Name(added.change));
    });
  };
  const Options own = {words,
                       tracectl::NoInlinesOption(scope),
                       tracectl::Flag("--persist", "", wanted.persist),
                       tracectl::Flag("--replace", "", wanted.replace),
                       tracectl::Flag("--dry-run", "", wanted.dry_run),
                       {"--ttl", "TIME", "", tracectl::Store(wanted.ttl, tracectl::ParseDuration)}};
  return List(context, request, Reach::kAllSlow, tracectl::ScopeOptions(scope) + own, ask);
}

absl::StatusOr<Response> RemoveProbes(const Context& context, const Request& request) {
  RETURN_IF_ERROR(RequireProbes(context, "remove a probe"));
  if (!Find(request.parameters, "name")) return MissingParameter("name");
  client::RemoveOptions wanted;
  Words globs;
  const auto ask = [&](const Client& client) -> Ask::result_type {
    ASSIGN_OR_RETURN(const Words names, client.RemoveProbes(globs, wanted));
    return Map(names, [](const auto& name) { return JsonObject("removed").Add("name", name); });
  };
  return List(context, request, Reach::kAllSlow,
              {WordsParameter("name", globs), tracectl::Flag("--force", "", wanted.force),
               tracectl::Flag("--if-exists", "", wanted.if_exists)},
              ask);
}

absl::StatusOr<Response> Processes(const Context& context, const Request& request) {
  RETURN_IF_ERROR(ReadParameters(context, request, {}).status());
  if (context.daemons.are_remote()) return ListResponse({});
  ASSIGN_OR_RETURN(const Records records, ProcessRecords());
  return ListResponse(records);
}

}  // namespace

std::vector<Route> ListingRoutes() {
  return {{"GET", "/api/status", Status},      {"GET", "/api/streams", Streams},
          {"GET", "/api/probes", Probes},      {"GET", "/api/metrics", Metrics},
          {"GET", "/api/event-list", Events},  {"GET", "/api/functions", Functions},
          {"GET", "/api/lines", Lines},        {"GET", "/api/vars", Variables},
          {"POST", "/api/probes", AddProbes},  {"DELETE", "/api/probes", RemoveProbes},
          {"GET", "/api/processes", Processes}};
}

}  // namespace tracerd::serve

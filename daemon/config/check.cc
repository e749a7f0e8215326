#include "daemon/config/check.h"

#include <fmt/format.h>

#include <map>

#include "lib/base/text.h"
#include "lib/filter/sieve.h"

namespace tracerd::config {
namespace {

class Checker {
 public:
  // Gives the probes, or none if they cannot be resolved on this machine.
  absl::StatusOr<std::vector<v1::Probe>> Resolve(const probes::Declaration& declaration) {
    v1::AddProbesRequest request;
    request.add_specs(declaration.spec);
    *request.mutable_scope() = declaration.scope;
    const auto response = probes::Preview(request, {}, resolver_);
    std::vector<v1::Probe> found;
    if (response.ok()) {
      for (const v1::AddedProbe& added : response->probes()) found.push_back(added.probe());
      return found;
    }
    const absl::Status status = WithContext(response.status(), Printable(declaration.origin));
    const std::string reason = ReasonOf(status);
    if (reason != "FILE_NOT_FOUND" && reason != "MODULE_NOT_LOADED" &&
        reason != "MISSING_PRIVILEGE") {
      return status;
    }
    report_ += fmt::format("not checked: {}\n", MessageOf(status));
    return found;
  }

  absl::Status CheckProbe(const probes::Declaration& declaration) {
    ASSIGN_OR_RETURN(const std::vector<v1::Probe> found, Resolve(declaration));
    for (const v1::Probe& probe : found) {
      const auto [first, fresh] = declared_.try_emplace(probe.name(), probe, declaration.origin);
      const v1::Probe& other = first->second.first;
      if (fresh || (other.spec() == probe.spec() && other.file() == probe.file())) continue;
      return InvalidArgument(
          "NAME_TAKEN",
          fmt::format("{}: the name {} is taken at {}\n  give each a NAME= of its own",
                      Printable(declaration.origin), Quoted(probe.name()),
                      Printable(first->second.second)));
    }
    return absl::OkStatus();
  }

  // Of a recorder or a metric.
  template <typename Spec>
  absl::Status CheckSubscriber(const recorders::Declared<Spec>& declaration) {
    const v1::SubscribeRequest& request = declaration.spec.subscription();
    std::vector<v1::Probe> events;
    bool all_known = true;  // a tracepoint, or a probe that was added by hand, is not
    for (const std::string& word : request.events_or_specs()) {
      const size_t before = events.size();
      for (const auto& [name, probe] : declared_) {
        if (GlobMatch(word, name)) events.push_back(probe.first);
      }
      // With a target of cgroups, the file that counts may be in a container.
      const bool roams = capture::NamesCgroups(request.target());
      if (events.size() == before && word.find_first_of(" =") != std::string::npos) {
        const auto found = Resolve({word, request.scope(), declaration.origin});
        if (!found.ok() && !roams) return found.status();
        if (!found.ok()) report_ += fmt::format("not checked: {}\n", MessageOf(found.status()));
        if (found.ok()) events.insert(events.end(), found->begin(), found->end());
      }
      all_known &= events.size() > before;
    }
    if (!all_known) return absl::OkStatus();
    absl::Status status = CheckFilter(request.filter(), events);
    if constexpr (std::is_same_v<Spec, v1::RecorderSpec>) {
      for (const v1::Trigger& trigger : declaration.spec.triggers()) {
        status.Update(CheckFilter(trigger.condition(), events));
      }
    }
    std::vector<std::optional<event::Fields>> kinds;
    kinds.reserve(events.size());
    for (const v1::Probe& probe : events) kinds.emplace_back(probe.fields());
    status.Update(aggregate::CheckNames(request.aggregation(), kinds).status());
    return status.ok() ? status : WithContext(status, Printable(declaration.origin));
  }

  const std::string& report() const { return report_; }

 private:
  static absl::Status CheckFilter(const std::string& text, const std::vector<v1::Probe>& events) {
    ASSIGN_OR_RETURN(auto sieve, filter::Sieve::Create({.filter = text}));
    for (size_t i = 0; i < events.size(); ++i) {
      v1::Schema schema;
      schema.set_id(i + 1);
      schema.set_probe(events[i].name());
      *schema.mutable_fields() = events[i].fields();
      RETURN_IF_ERROR(sieve.AddSchema(schema));
    }
    return sieve.CheckFilter();
  }

  resolver::Resolver resolver_{resolver::ResolverOptions()};
  std::map<std::string, std::pair<v1::Probe, std::string>> declared_;  // with its origin
  std::string report_;
};

}  // namespace

absl::StatusOr<std::string> Check(const Source& source) {
  ASSIGN_OR_RETURN(const Config config, Load(source));
  Checker checker;
  for (const probes::Declaration& probe : config.probes) RETURN_IF_ERROR(checker.CheckProbe(probe));
  for (const recorders::Declaration& recorder : config.recorders) {
    RETURN_IF_ERROR(checker.CheckSubscriber(recorder));
  }
  for (const auto& metric : config.metrics) RETURN_IF_ERROR(checker.CheckSubscriber(metric));
  return fmt::format(
      "{}the configuration is good (files: {}, specs: {}, recorders: {}, metrics: {})\n",
      checker.report(), config.files.size(), config.probes.size(), config.recorders.size(),
      config.metrics.size());
}

}  // namespace tracerd::config

// Puts a configuration into force, at the start and at each reload.

#include <spdlog/spdlog.h>

#include "daemon/rpc/backend.h"
#include "lib/base/text.h"

namespace tracerd::rpc {
namespace {

void Log(const v1::ReloadResponse& report) {
  for (const std::string& what : report.added()) spdlog::info("declared: {}", Printable(what));
  for (const std::string& what : report.changed()) spdlog::info("changed: {}", Printable(what));
  for (const std::string& what : report.removed()) spdlog::info("removed: {}", Printable(what));
}

subscriptions::DefaultBudgets BudgetsOf(const config::Settings& settings) {
  const subscriptions::DefaultBudgets usual;
  return {settings.budget.value_or(usual.each), settings.total_budget.value_or(usual.all)};
}

}  // namespace

subscriptions::DefaultBudgets Backend::budgets() const {
  const std::scoped_lock lock(mutex_);
  return BudgetsOf(settings_);
}

// All that can fail comes before the first change.
absl::Status Backend::Apply(const config::Config& config, probes::Patience patience,
                            v1::ReloadResponse& report) {
  ASSIGN_OR_RETURN(const probes::Probes probes, registry_->Prepare(config.probes, patience));
  if (patience != probes::Patience::kForAnything) {
    RETURN_IF_ERROR(recorders_->Check(config.recorders, probes));
    RETURN_IF_ERROR(metrics_->Check(config.metrics, probes));
  }
  RETURN_IF_ERROR(registry_->Declare(probes, report));

  const config::Settings& next = config.settings;
  std::unique_lock lock(mutex_);
  const config::Settings last = std::exchange(settings_, next);
  lock.unlock();
  if (next.log_level != last.log_level) report.add_changed("setting log_level");
  if (BudgetsOf(next).each != BudgetsOf(last).each) report.add_changed("setting budget");
  if (BudgetsOf(next).all != BudgetsOf(last).all) report.add_changed("setting total_budget");
  if (next.ring_bytes != options_.settings.ring_bytes) {
    report.add_notes("the new ring_size takes effect when tracerd is restarted");
  }
  if (next.bounded_strings.value_or(false) != options_.settings.bounded_strings.value_or(false)) {
    report.add_notes("the new bounded_strings takes effect when tracerd is restarted");
  }
  if (next.listen != options_.settings.listen || next.tls_dir != options_.settings.tls_dir ||
      next.keepalive_ns != options_.settings.keepalive_ns) {
    report.add_notes("the new listen, tls_dir or keepalive takes effect when tracerd is restarted");
  }
  spdlog::set_level(spdlog::level::from_str(next.log_level.value_or("info")));
  hub_->SetDefaultBudgets(BudgetsOf(next));
  if (*gate_.policy() != config.access) report.add_changed("setting access");
  gate_.SetPolicy(config.access);
  options_.on_policy(config.access);
  ReviewAll();
  return absl::OkStatus();
}

absl::Status Backend::Start(const config::Config& config) {
  RETURN_IF_ERROR(tracing());
  const std::scoped_lock lock(reload_mutex_);
  v1::ReloadResponse report;
  RETURN_IF_ERROR(registry_->Restore());
  RETURN_IF_ERROR(Apply(config, probes::Patience::kForAnything, report));
  RETURN_IF_ERROR(recorders_->Restore());
  RETURN_IF_ERROR(metrics_->Restore());
  recorders_->Declare(config.recorders, report);
  metrics_->Declare(config.metrics, report);
  Log(report);
  return absl::OkStatus();
}

absl::StatusOr<v1::ReloadResponse> Backend::Reload() {
  if (!options_.source) {
    return FailedPrecondition("NO_CONFIG", "a private daemon reads no configuration");
  }
  const std::scoped_lock lock(reload_mutex_);
  options_.manager->Reloading();
  v1::ReloadResponse report;
  const absl::StatusOr<config::Config> config = config::Load(*options_.source);
  const absl::Status status =
      config.ok() ? Apply(*config, probes::Patience::kForMissingFile, report) : config.status();
  if (!status.ok()) {
    spdlog::error("the reload failed, and changed nothing: {}", Printable(MessageOf(status)));
    options_.manager->Ready("Running; the last reload failed");
    return status;
  }
  recorders_->Declare(config->recorders, report);
  metrics_->Declare(config->metrics, report);
  Log(report);
  for (const std::string& note : report.notes()) spdlog::warn("{}", Printable(note));
  spdlog::info("reloaded the configuration");
  options_.manager->Ready("Running");
  return report;
}

}  // namespace tracerd::rpc

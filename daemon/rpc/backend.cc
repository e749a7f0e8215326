#include "daemon/rpc/backend.h"

#include <sys/utsname.h>

#include <algorithm>

#include "daemon/kernel/procfs.h"
#include "lib/base/text.h"
#include "lib/event/timestamp.h"

namespace tracerd::rpc {
namespace {

resolver::ResolverOptions OptionsFor(
    const BackendOptions& options, const absl::StatusOr<std::unique_ptr<kernel::Kernel>>& kernel) {
  const kernel::Features features = kernel.ok() ? (*kernel)->features : kernel::Features();
  return {.unbounded_strings = features.unbounded_strings.available &&
                               !options.settings.bounded_strings.value_or(false),
          .uretprobes_pass_seccomp = features.uretprobes_pass_seccomp.available,
          .cache_dir = options.state != nullptr ? options.state->path() + "/cache" : ""};
}

// From the registry's name for one of the caller's probes to the caller's own.
void Localize(std::string& name, const Backend::Caller& caller) {
  if (name.starts_with(caller.space())) name.erase(0, caller.space().size());
}

}  // namespace

absl::Status Translate(google::protobuf::RepeatedField<uint32_t>& ids,
                       const Backend::Caller& caller) {
  for (uint32_t& id : ids) {
    const absl::StatusOr<uint32_t> ours = kernel::TranslateTid(id, caller.viewpoint());
    if (!ours.ok()) return caller.rights.confined ? kernel::NotOwnTask(id) : ours.status();
    id = *ours;
  }
  return absl::OkStatus();
}

absl::Status Translate(v1::Scope& scope, const Backend::Caller& caller) {
  if (!caller.rights.paths.empty()) {
    scope.clear_pids();
    scope.clear_program();
    scope.clear_library_path();
    scope.clear_source_dirs();
  }
  return Translate(*scope.mutable_pids(), caller);
}

absl::Status Translate(v1::SubscribeRequest& request, const Backend::Caller& caller) {
  RETURN_IF_ERROR(Translate(*request.mutable_scope(), caller));
  RETURN_IF_ERROR(Translate(*request.mutable_target()->mutable_pids(), caller));
  return Translate(*request.mutable_target()->mutable_tids(), caller);
}

Backend::Backend(const BackendOptions& options)
    : options_(options),
      start_wall_ns_(WallNs()),
      kernel_(kernel::Kernel::Open()),
      resolver_(OptionsFor(options, kernel_)),
      gate_(options.state != nullptr ? options.state->path() : ""),
      settings_(options.settings) {
  if (!kernel_.ok()) return;
  kernel::Kernel& kernel = **kernel_;
  if (settings_.bounded_strings.value_or(false)) {
    kernel.features.unbounded_strings.available = false;
    kernel.features.unbounded_strings.detail = "turned off by --bounded-strings or its setting";
  }
  registry_ = std::make_unique<probes::Registry>(resolver_, kernel, options.state);
  hub_ = std::make_unique<subscriptions::Hub>(
      kernel, *registry_,
      settings_.ring_bytes.value_or(capture::DefaultRingBytes(kernel::PresentCpus().size())));
  metrics_ = std::make_unique<metrics::Metrics>(*hub_, options.state,
                                                std::bind_front(&Backend::AuthorizeMetric, this));
  if (options.state == nullptr) return;
  recorders_ = std::make_unique<recorders::Recorders>(
      *hub_, *options.state, std::bind_front(&Backend::AuthorizeRecorder, this));
}

void Backend::SetListenAddress(std::string address) {
  const std::scoped_lock lock(mutex_);
  listen_address_ = std::move(address);
}

void Backend::Shutdown() {
  resolver_.Shutdown();
  if (recorders_ != nullptr) recorders_->Shutdown();
  if (metrics_ != nullptr) metrics_->Shutdown();
  if (hub_ != nullptr) hub_->Shutdown();
}

absl::StatusOr<v1::AddProbesResponse> Backend::Call(v1::AddProbesRequest request,
                                                    const Caller& caller) {
  RETURN_IF_ERROR(Translate(*request.mutable_scope(), caller));
  if (request.dry_run()) return probes::Preview(request, caller.rights, resolver_);
  RETURN_IF_ERROR(tracing());
  Caller counted = caller;
  counted.private_probes = sessions_.UsageOf(caller.owner()).private_probes;
  ASSIGN_OR_RETURN(v1::AddProbesResponse response, registry_->Add(request, counted));
  for (v1::AddedProbe& added : *response.mutable_probes()) {
    Localize(*added.mutable_probe()->mutable_name(), caller);
  }
  return response;
}

absl::StatusOr<v1::ListProbesResponse> Backend::Call(const v1::ListProbesRequest& request,
                                                     const Caller& caller) {
  RETURN_IF_ERROR(tracing());
  v1::ListProbesResponse response = registry_->List(request, caller);
  hub_->AddLoads(response);
  for (v1::Probe& probe : *response.mutable_probes()) Localize(*probe.mutable_name(), caller);
  return response;
}

absl::StatusOr<v1::RemoveProbesResponse> Backend::Call(const v1::RemoveProbesRequest& request,
                                                       const Caller& caller) {
  RETURN_IF_ERROR(tracing());
  ASSIGN_OR_RETURN(v1::RemoveProbesResponse response, registry_->Remove(request, caller));
  for (std::string& name : *response.mutable_names()) Localize(name, caller);
  return response;
}

absl::StatusOr<v1::ListEventsResponse> Backend::Call(const v1::ListEventsRequest& request,
                                                     const Caller& caller) {
  RETURN_IF_ERROR(tracing());
  ASSIGN_OR_RETURN(v1::ListEventsResponse response,
                   subscriptions::Catalog(*registry_, (*kernel_)->tracefs, caller).List(request));
  for (v1::EventInfo& event : *response.mutable_events()) Localize(*event.mutable_name(), caller);
  return response;
}

absl::StatusOr<v1::GetStatusResponse> Backend::Call(const v1::GetStatusRequest& /*request*/,
                                                    const Caller& caller) {
  v1::GetStatusResponse status;
  status.set_version(TRACERD_VERSION);
  status.set_pid(getpid());
  *status.mutable_start_time() = event::ToTimestamp(start_wall_ns_);
  status.set_kernel_release(kernel::KernelRelease());
  for (const uint32_t cpu : kernel::OnlineCpus()) status.add_online_cpus(cpu);
  if (const auto activity = resolver_.Activity(); activity && caller.sees_all) {
    status.add_activities(*activity);
  }
  utsname names{};
  uname(&names);
  status.set_host(ToUtf8(names.nodename));
  status.set_identity(caller.owner());
  for (const access::Grant& grant : gate_.policy()->GrantsOf(caller.identity)) {
    const std::string role(access::NameOf(grant.role));
    if (std::ranges::count(status.roles(), role) == 0) status.add_roles(role);
  }
  {
    const std::scoped_lock lock(mutex_);
    status.set_listen_address(listen_address_);
  }
  if (!kernel_.ok()) return status;

  const kernel::Kernel& kernel = **kernel_;
  status.set_tracefs_group(kernel.group->name());
  std::vector<kernel::Feature> features = kernel.features.All();
  features.insert(features.begin(), {"tracefs", true, kernel.tracefs.description()});
  for (const kernel::Feature& feature : features) {
    v1::Feature& entry = *status.add_features();
    entry.set_name(feature.name);
    entry.set_available(feature.available);
    entry.set_detail(feature.detail);
  }
  status.set_ring_bytes(hub_->ring_bytes());
  status.set_drain_threads(hub_->drain_threads());
  status.set_probe_count(registry_->Names(caller).size());
  status.set_stream_count(caller.sees_all ? sessions_.All().size() + UnattendedUsage({}).streams
                                          : sessions_.UsageOf(caller.owner()).streams);
  return status;
}

absl::StatusOr<v1::ListFunctionsResponse> Backend::Call(v1::ListFunctionsRequest request,
                                                        const Caller& caller) {
  RETURN_IF_ERROR(Translate(*request.mutable_scope(), caller));
  return resolver_.ListFunctions(request, caller.rights);
}

absl::StatusOr<v1::ListLinesResponse> Backend::Call(v1::ListLinesRequest request,
                                                    const Caller& caller) {
  RETURN_IF_ERROR(Translate(*request.mutable_scope(), caller));
  return resolver_.ListLines(request, caller.rights);
}

absl::StatusOr<v1::ListVariablesResponse> Backend::Call(v1::ListVariablesRequest request,
                                                        const Caller& caller) {
  RETURN_IF_ERROR(Translate(*request.mutable_scope(), caller));
  return resolver_.ListVariables(request, caller.rights);
}

}  // namespace tracerd::rpc

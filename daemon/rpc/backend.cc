#include "daemon/rpc/backend.h"

#include "daemon/kernel/procfs.h"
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

template <typename Request>
absl::Status TranslateScope(Request& request, const Backend::Caller& caller) {
  return Translate(*request.mutable_scope()->mutable_pids(), caller);
}

}  // namespace

absl::Status Translate(google::protobuf::RepeatedField<uint32_t>& ids,
                       const Backend::Caller& caller) {
  for (uint32_t& id : ids) {
    ASSIGN_OR_RETURN(id, kernel::TranslateTid(id, caller.pid));
  }
  return absl::OkStatus();
}

Backend::Backend(const BackendOptions& options)
    : options_(options),
      start_wall_ns_(WallNs()),
      kernel_(kernel::Kernel::Open()),
      resolver_(OptionsFor(options, kernel_)),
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
  if (options.state) recorders_ = std::make_unique<recorders::Recorders>(*hub_, *options.state);
}

void Backend::Shutdown() {
  resolver_.Shutdown();
  if (recorders_ != nullptr) recorders_->Shutdown();
  if (hub_ != nullptr) hub_->Shutdown();
}

absl::StatusOr<v1::AddProbesResponse> Backend::Call(v1::AddProbesRequest request,
                                                    const Caller& caller) {
  RETURN_IF_ERROR(TranslateScope(request, caller));
  if (request.dry_run()) return probes::Preview(request, resolver_);
  RETURN_IF_ERROR(tracing());
  return registry_->Add(request, caller.user);
}

absl::StatusOr<v1::ListProbesResponse> Backend::Call(const v1::ListProbesRequest& request,
                                                     const Caller& /*caller*/) {
  RETURN_IF_ERROR(tracing());
  v1::ListProbesResponse response = registry_->List(request);
  hub_->AddLoads(response);
  return response;
}

absl::StatusOr<v1::RemoveProbesResponse> Backend::Call(const v1::RemoveProbesRequest& request,
                                                       const Caller& /*caller*/) {
  RETURN_IF_ERROR(tracing());
  return registry_->Remove(request);
}

absl::StatusOr<v1::ListEventsResponse> Backend::Call(const v1::ListEventsRequest& request,
                                                     const Caller& /*caller*/) {
  RETURN_IF_ERROR(tracing());
  return subscriptions::Catalog(*registry_, (*kernel_)->tracefs).List(request);
}

absl::StatusOr<v1::GetStatusResponse> Backend::Call(const v1::GetStatusRequest& /*request*/,
                                                    const Caller& /*caller*/) {
  v1::GetStatusResponse status;
  status.set_version(TRACERD_VERSION);
  status.set_pid(getpid());
  *status.mutable_start_time() = event::ToTimestamp(start_wall_ns_);
  status.set_kernel_release(kernel::KernelRelease());
  for (const uint32_t cpu : kernel::OnlineCpus()) status.add_online_cpus(cpu);
  if (const auto activity = resolver_.Activity()) status.add_activities(*activity);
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
  status.set_probe_count(registry_->Names().size());
  status.set_stream_count(hub_->stream_count() + (recorders_ ? recorders_->Replays().size() : 0));
  return status;
}

absl::StatusOr<v1::ListFunctionsResponse> Backend::Call(v1::ListFunctionsRequest request,
                                                        const Caller& caller) {
  RETURN_IF_ERROR(TranslateScope(request, caller));
  return resolver_.ListFunctions(request);
}

absl::StatusOr<v1::ListLinesResponse> Backend::Call(v1::ListLinesRequest request,
                                                    const Caller& caller) {
  RETURN_IF_ERROR(TranslateScope(request, caller));
  return resolver_.ListLines(request);
}

absl::StatusOr<v1::ListVariablesResponse> Backend::Call(v1::ListVariablesRequest request,
                                                        const Caller& caller) {
  RETURN_IF_ERROR(TranslateScope(request, caller));
  return resolver_.ListVariables(request);
}

}  // namespace tracerd::rpc

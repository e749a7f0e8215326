#include "daemon/rpc/backend.h"

#include "daemon/kernel/procfs.h"
#include "lib/event/rows.h"
#include "lib/event/timestamp.h"

namespace tracerd::rpc {
namespace {

constexpr std::chrono::milliseconds kPatience(100);
constexpr int kPatiencesPerHeartbeat = 10;
constexpr size_t kMaxRowBatchBytes = size_t{1} << 20;

resolver::ResolverOptions OptionsFor(
    const BackendOptions& options, const absl::StatusOr<std::unique_ptr<kernel::Kernel>>& kernel) {
  const kernel::Features features = kernel.ok() ? (*kernel)->features : kernel::Features();
  return {.unbounded_strings = features.unbounded_strings.available && !options.bounded_strings,
          .uretprobes_pass_seccomp = features.uretprobes_pass_seccomp.available,
          .cache_dir = options.cache_dir};
}

template <typename Request>
absl::Status TranslateScope(Request& request, const Backend::Caller& caller) {
  for (uint32_t& pid : *request.mutable_scope()->mutable_pids()) {
    ASSIGN_OR_RETURN(pid, kernel::TranslateTid(pid, caller.pid));
  }
  return absl::OkStatus();
}

v1::SubscribeResponse MakeHeartbeat() {
  v1::SubscribeResponse message;
  *message.mutable_heartbeat()->mutable_time() = event::ToTimestamp(WallNs());
  return message;
}

// Rows are made on the subscriber's own thread, so that they cost the others nothing.
bool SendAsRows(const v1::SubscribeResponse& message, event::RowConverter& converter,
                const std::function<bool(const v1::SubscribeResponse&)>& send) {
  if (message.has_schema()) converter.AddSchema(message.schema());
  if (!message.has_batch()) return send(message);
  v1::SubscribeResponse rows;
  for (v1::Batch& batch : converter.Convert(message.batch(), kMaxRowBatchBytes)) {
    *rows.mutable_batch() = std::move(batch);
    if (!send(rows)) return false;
  }
  return true;
}

}  // namespace

Backend::Backend(const BackendOptions& options)
    : start_wall_ns_(WallNs()),
      kernel_(kernel::Kernel::Open()),
      resolver_(OptionsFor(options, kernel_)) {
  if (!kernel_.ok()) return;
  kernel::Kernel& kernel = **kernel_;
  if (options.bounded_strings) {
    kernel.features.unbounded_strings.available = false;
    kernel.features.unbounded_strings.detail = "turned off by --bounded-strings";
  }
  registry_ = std::make_unique<probes::Registry>(resolver_, kernel);
  hub_ = std::make_unique<subscriptions::Hub>(kernel, *registry_, options.ring_bytes);
}

void Backend::Shutdown() {
  if (hub_ != nullptr) hub_->Shutdown();
  resolver_.Shutdown();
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
  return registry_->List(request);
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

absl::StatusOr<v1::ListStreamsResponse> Backend::Call(const v1::ListStreamsRequest& /*request*/,
                                                      const Caller& /*caller*/) {
  RETURN_IF_ERROR(tracing());
  return hub_->List();
}

absl::StatusOr<v1::CancelStreamResponse> Backend::Call(const v1::CancelStreamRequest& request,
                                                       const Caller& /*caller*/) {
  RETURN_IF_ERROR(tracing());
  RETURN_IF_ERROR(hub_->Cancel(request.id()));
  return v1::CancelStreamResponse();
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
  status.set_stream_count(hub_->List().streams_size());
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

absl::Status Backend::Stream(v1::SubscribeRequest request, const Caller& caller,
                             const std::function<bool(const v1::SubscribeResponse&)>& send,
                             const std::function<bool()>& is_gone) {
  RETURN_IF_ERROR(tracing());
  RETURN_IF_ERROR(TranslateScope(request, caller));
  ASSIGN_OR_RETURN(const auto subscriber, hub_->Subscribe(request, caller));
  event::RowConverter converter;
  bool has_private_probes = false;
  int quiet = 0;
  for (bool connected = true; connected;) {
    const pipeline::Message message = subscriber->Next(kPatience);
    if (message == nullptr) {
      connected = ++quiet % kPatiencesPerHeartbeat == 0 ? send(MakeHeartbeat()) : !is_gone();
      continue;
    }
    quiet = 0;
    has_private_probes = has_private_probes || !message->ready().probes().empty();
    if (message->has_summary()) {
      if (has_private_probes) (*kernel_)->reaper.Wait();  // they are gone when the stream ends
      send(*message);
      return absl::OkStatus();
    }
    connected = request.encoding() == v1::ENCODING_COLUMNS ? send(*message)
                                                           : SendAsRows(*message, converter, send);
  }
  hub_->Cancel(subscriber->id()).IgnoreError();  // it may have ended meanwhile
  return absl::CancelledError("the subscriber has gone");
}

}  // namespace tracerd::rpc

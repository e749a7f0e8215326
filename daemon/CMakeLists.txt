tracerd_library(tracerd_kernel kernel tracerd_perf tracerd_tracefs spdlog::spdlog)
tracerd_library(tracerd_capture capture tracerd_kernel)
tracerd_library(tracerd_counters counters tracerd_capture tracerd_counter_names ${CMAKE_DL_LIBS})
tracerd_library(tracerd_pipeline pipeline tracerd_counters tracerd_filter
  absl::flat_hash_set absl::node_hash_map)
tracerd_library(tracerd_syscalls syscalls tracerd_pipeline tracerd_syscall_table PkgConfig::bpf)
add_subdirectory(resolver)
add_subdirectory(state)
tracerd_library(tracerd_probes probes tracerd_kernel tracerd_resolver tracerd_state)
tracerd_library(tracerd_subscriptions subscriptions tracerd_probes tracerd_pipeline tracerd_syscalls
  tracerd_aggregate)
tracerd_library(tracerd_recorders recorders tracerd_subscriptions tracerd_recording absl::time)
tracerd_proto_library(tracerd_metrics_proto ${PROJECT_SOURCE_DIR}/proto tracerd/internal/metrics.proto)
target_link_libraries(tracerd_metrics_proto PUBLIC tracerd_state_proto)
tracerd_library(tracerd_metrics metrics tracerd_recorders tracerd_metrics_proto)
tracerd_library(tracerd_access access tracerd_probes)
tracerd_library(tracerd_config config tracerd_metrics tracerd_access tomlplusplus::tomlplusplus)
add_subdirectory(service)
find_package(OpenSSL REQUIRED)
tracerd_library(tracerd_rpc rpc OpenSSL::Crypto tracerd_config tracerd_service tracerd_grpc tracerd_health_proto
  ${GRPC_REFLECTION_LIBRARY})

add_executable(tracerd main.cc options.cc)
target_link_libraries(tracerd PRIVATE tracerd_rpc CLI11::CLI11)

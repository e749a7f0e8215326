tracerd_library(tracerd_kernel kernel tracerd_perf tracerd_tracefs spdlog::spdlog)
tracerd_library(tracerd_capture capture tracerd_kernel)
tracerd_library(tracerd_pipeline pipeline tracerd_capture tracerd_spec
  absl::flat_hash_set absl::node_hash_map)
add_subdirectory(resolver)

tracerd_library(tracerd_base base absl::status absl::statusor absl::strings fmt::fmt Threads::Threads)

tracerd_library(tracerd_event event tracerd_base tracerd_proto absl::flat_hash_map)

tracerd_library(tracerd_tracefs tracefs tracerd_event tracerd_worker_proto PkgConfig::traceevent)

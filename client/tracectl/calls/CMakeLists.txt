tracerd_library(tracectl_calls . tracectl_core tracectl_profile tracerd_spec absl::node_hash_map)

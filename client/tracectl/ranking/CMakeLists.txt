tracerd_library(tracectl_ranking . tracectl_core absl::flat_hash_map absl::node_hash_set)

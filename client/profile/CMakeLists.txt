tracerd_library(tracectl_profile . tracerd_client tracerd_base absl::flat_hash_map)

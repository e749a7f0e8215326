tracerd_library(tracectl_exports . tracectl_calls)

tracerd_library(tracectl_lines . tracectl_core)

tracerd_library(tracectl_agg . tracectl_core)

tracerd_library(tracectl_lock . tracectl_ranking)

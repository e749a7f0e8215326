tracerd_library(tracectl_sched . tracectl_ranking)

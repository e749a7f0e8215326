tracerd_library(tracectl_kmem . tracectl_ranking)

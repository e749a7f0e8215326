tracerd_library(tracerd_resolver . tracerd_resolve tracerd_kernel PkgConfig::seccomp ${CMAKE_DL_LIBS})

tracerd_library(tracerd_resolver . tracerd_resolve PkgConfig::seccomp ${CMAKE_DL_LIBS})

tracerd_library(tracerd_resolver . tracerd_resolve tracerd_unwind tracerd_kernel
  PkgConfig::seccomp ${CMAKE_DL_LIBS})

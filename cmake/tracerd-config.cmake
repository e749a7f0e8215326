# What find_package(tracerd) reads. It defines the target tracerd::client.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(PkgConfig)
find_dependency(absl)
find_dependency(Protobuf)
find_dependency(fmt)
find_dependency(OpenSSL)

pkg_check_modules(grpc QUIET IMPORTED_TARGET grpc++)
pkg_check_modules(zstd QUIET IMPORTED_TARGET libzstd)
if(NOT grpc_FOUND OR NOT zstd_FOUND)
  set(tracerd_FOUND FALSE)
  set(tracerd_NOT_FOUND_MESSAGE
    "tracerd needs grpc++ and libzstd (on Debian, libgrpc++-dev and libzstd-dev)")
  return()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/tracerd-targets.cmake)

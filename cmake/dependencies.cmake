# Third-party libraries, all from Debian 12.

# Those of the client library. tracerd-config.cmake finds the same for an installed one.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(absl REQUIRED)
find_package(Protobuf REQUIRED)
find_package(fmt REQUIRED)
find_package(OpenSSL REQUIRED)
pkg_check_modules(grpc REQUIRED IMPORTED_TARGET grpc++)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

if(NOT TRACERD_BUILD_PROGRAMS)
  return()
endif()

find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
find_package(tomlplusplus REQUIRED)

find_library(GRPC_REFLECTION_LIBRARY grpc++_reflection REQUIRED)
find_path(GRPC_PROTO_DIR grpc/health/v1/health.proto PATHS /usr/share/grpc-proto REQUIRED)

pkg_check_modules(traceevent REQUIRED IMPORTED_TARGET libtraceevent)

pkg_check_modules(elfutils REQUIRED IMPORTED_TARGET libelf libdw)
pkg_check_modules(bpf REQUIRED IMPORTED_TARGET libbpf)

pkg_check_modules(compression REQUIRED IMPORTED_TARGET liblzma libzstd)
pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
find_path(PFM_INCLUDE_DIR perfmon/pfmlib.h REQUIRED)
find_library(IBERTY_LIBRARY iberty REQUIRED)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)

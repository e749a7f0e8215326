cmake_minimum_required(VERSION 3.25)
project(tracerd VERSION 0.1.0 LANGUAGES CXX)

# As a part of another project, this is only the client library, and installs nothing.
option(TRACERD_BUILD_PROGRAMS "Build tracerd and tracectl" ${PROJECT_IS_TOP_LEVEL})
option(TRACERD_INSTALL "Give cmake --install something to install" ${PROJECT_IS_TOP_LEVEL})
option(TRACERD_BUILD_TESTS "Build the tests" OFF)
if(TRACERD_BUILD_TESTS AND NOT TRACERD_BUILD_PROGRAMS)
  message(FATAL_ERROR "TRACERD_BUILD_TESTS needs TRACERD_BUILD_PROGRAMS")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
else()
  # The parent's compiler and flags may warn where ours do not.
  set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)
endif()

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

# Of these two folders, only what is linked is built.
add_subdirectory(proto EXCLUDE_FROM_ALL)
add_subdirectory(lib EXCLUDE_FROM_ALL)
if(TRACERD_BUILD_PROGRAMS)
  add_subdirectory(daemon)
endif()
add_subdirectory(client)

if(TRACERD_INSTALL)
  include(cmake/install_client.cmake)
  if(TRACERD_BUILD_PROGRAMS)
    include(cmake/install_programs.cmake)
  endif()
endif()

if(TRACERD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

cmake_minimum_required(VERSION 3.25)
project(tracerd VERSION 0.1.0 LANGUAGES C CXX)

option(TRACERD_BUILD_TESTS "Build the tests" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

add_subdirectory(proto)
add_subdirectory(lib)
add_subdirectory(daemon)
add_subdirectory(client)

if(TRACERD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

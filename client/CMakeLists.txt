# The library's users see include/ and abseil's status, and nothing of gRPC, protobuf or lib/.
file(GLOB client_sources CONFIGURE_DEPENDS *.cc)
add_library(tracerd_client STATIC ${client_sources})
add_library(tracerd::client ALIAS tracerd_client)
target_include_directories(tracerd_client PUBLIC include)
target_compile_features(tracerd_client PUBLIC cxx_std_20)
target_link_libraries(tracerd_client
  PUBLIC absl::status absl::statusor
  PRIVATE tracerd_options tracerd_aggregate tracerd_recording tracerd_grpc
          tracerd_counter_names OpenSSL::SSL OpenSSL::Crypto)

if(NOT TRACERD_BUILD_PROGRAMS)
  return()
endif()

tracerd_library(tracectl_output tracectl/output tracerd_client tracerd_base)

tracerd_library(tracectl_core tracectl tracectl_output CLI11::CLI11 OpenSSL::Crypto EXCEPT main.cc)

file(GLOB verb_sources CONFIGURE_DEPENDS tracectl/verbs/*.cc)
add_executable(tracectl tracectl/main.cc ${verb_sources})
target_link_libraries(tracectl PRIVATE tracectl_core absl::synchronization)

# Each of these folders is the logic of some verbs, and defines the target tracectl_FOLDER.
file(GLOB parts CONFIGURE_DEPENDS */CMakeLists.txt tracectl/*/CMakeLists.txt)
foreach(part IN LISTS parts)
  cmake_path(GET part PARENT_PATH folder)
  cmake_path(GET folder FILENAME name)
  add_subdirectory(${folder})
  target_link_libraries(tracectl PRIVATE tracectl_${name})
endforeach()

if(TRACERD_BUILD_TESTS)
  add_executable(sum_field examples/sum_field.cc)
  target_link_libraries(sum_field PRIVATE tracerd::client)
endif()

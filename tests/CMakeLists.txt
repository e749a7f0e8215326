find_package(GTest REQUIRED)

# tracerd_unit_test(FOLDER DEPENDENCY...): one GoogleTest program of the .cc files in unit/FOLDER.
function(tracerd_unit_test folder)
  file(GLOB sources CONFIGURE_DEPENDS unit/${folder}/*.cc)
  if(NOT sources)
    return()
  endif()
  add_executable(${folder}_test ${sources})
  # Test code gains nothing from the optimiser, which doubles its compile time.
  target_compile_options(${folder}_test PRIVATE -O0)
  target_link_libraries(${folder}_test PRIVATE GTest::gmock GTest::gtest_main ${ARGN})
  set_target_properties(${folder}_test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME ${folder} COMMAND ${folder}_test)
endfunction()

tracerd_unit_test(base tracerd_base)

tracerd_unit_test(event tracerd_event)

tracerd_unit_test(aggregate tracerd_aggregate tracerd_client)

tracerd_unit_test(plan tracerd_plan)

tracerd_unit_test(values tracerd_values tracerd_tracefs)

tracerd_unit_test(tracefs tracerd_tracefs)

tracerd_unit_test(spec tracerd_spec)
tracerd_unit_test(client tracectl_output tracerd_event tracerd_grpc)

tracerd_unit_test(web tracectl_web tracerd_event tracerd_grpc)

tracerd_unit_test(profile tracectl_profile)

tracerd_unit_test(pipeline tracerd_pipeline)

tracerd_unit_test(stacks tracerd_stacks)

tracerd_unit_test(counters tracerd_counters tracectl_counting)

tracerd_unit_test(subscriptions tracerd_subscriptions)

tracerd_unit_test(syscalls tracerd_syscalls)

tracerd_unit_test(recording tracerd_client tracerd_recording tracerd_filter)

find_package(benchmark REQUIRED)
add_executable(dispatch_bench bench/dispatch_bench.cc)
target_link_libraries(dispatch_bench PRIVATE tracerd_pipeline benchmark::benchmark_main)

add_subdirectory(fuzz)

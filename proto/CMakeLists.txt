# Generated headers are included as "tracerd/v1/event.pb.h".

# tracerd_proto_library(NAME ROOT FILE...), or with GRPC for the service stubs of those files.
function(tracerd_proto_library name root)
  cmake_parse_arguments(arg GRPC "" "" ${ARGN})
  set(out ${CMAKE_CURRENT_BINARY_DIR})
  set(kind pb)
  set(generator --cpp_out=${out})
  if(arg_GRPC)
    set(kind grpc.pb)
    set(generator --grpc_out=${out} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN})
  endif()
  add_library(${name} STATIC)
  foreach(file IN LISTS arg_UNPARSED_ARGUMENTS)
    string(REGEX REPLACE "proto$" ${kind} stem ${out}/${file})
    add_custom_command(
      OUTPUT ${stem}.cc ${stem}.h
      COMMAND protobuf::protoc -I ${root} ${generator} ${root}/${file}
      DEPENDS ${root}/${file})
    target_sources(${name} PRIVATE ${stem}.cc)
  endforeach()
  target_include_directories(${name} SYSTEM PUBLIC ${out})
  target_link_libraries(${name} PUBLIC protobuf::libprotobuf)
endfunction()

set(here ${CMAKE_CURRENT_SOURCE_DIR})

tracerd_proto_library(tracerd_proto ${here}
  tracerd/v1/schema.proto tracerd/v1/event.proto tracerd/v1/probe.proto tracerd/v1/source.proto
  tracerd/v1/stream.proto tracerd/v1/status.proto tracerd/v1/recorder.proto tracerd/v1/tracer.proto
  tracerd/v1/counter.proto tracerd/v1/aggregate.proto tracerd/v1/metric.proto tracerd/v1/stack.proto
  tracerd/v1/recording.proto tracerd/internal/error_details.proto)

tracerd_proto_library(tracerd_grpc ${here} GRPC tracerd/v1/tracer.proto)
target_link_libraries(tracerd_grpc PUBLIC tracerd_proto PkgConfig::grpc)

tracerd_proto_library(tracerd_worker_proto ${here}
  tracerd/internal/plan.proto tracerd/internal/resolved.proto)
target_link_libraries(tracerd_worker_proto PUBLIC tracerd_proto)

if(TRACERD_BUILD_PROGRAMS)
  tracerd_proto_library(tracerd_health_proto ${GRPC_PROTO_DIR} grpc/health/v1/health.proto)
endif()

tracerd_proto_library(tracerd_question_proto ${here}
  tracerd/internal/worker.proto tracerd/internal/unwind.proto)
target_link_libraries(tracerd_question_proto PUBLIC tracerd_worker_proto)

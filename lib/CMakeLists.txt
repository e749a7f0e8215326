tracerd_library(tracerd_base base absl::status absl::statusor absl::strings fmt::fmt Threads::Threads)

tracerd_library(tracerd_event event tracerd_base tracerd_proto absl::flat_hash_map)

# The client library needs the syntax of filters, but not that of probes and what that depends on.
add_library(tracerd_filter_syntax STATIC spec/filter.cc)
target_link_libraries(tracerd_filter_syntax PUBLIC tracerd_base)

tracerd_library(tracerd_filter filter tracerd_filter_syntax tracerd_event)

tracerd_library(tracerd_aggregate aggregate tracerd_filter)

tracerd_library(tracerd_recording recording tracerd_event PkgConfig::zstd)

tracerd_library(tracerd_counter_names counters tracerd_base tracerd_proto)

if(NOT TRACERD_BUILD_PROGRAMS)
  return()
endif()

tracerd_library(tracerd_arch arch tracerd_base ${ZYDIS_LIBRARY})

tracerd_library(tracerd_spec spec tracerd_arch tracerd_filter_syntax EXCEPT filter.cc)

tracerd_library(tracerd_plan plan tracerd_arch tracerd_event tracerd_worker_proto)

tracerd_library(tracerd_tracefs tracefs tracerd_plan PkgConfig::traceevent)

tracerd_library(tracerd_perf perf tracerd_base)

tracerd_library(tracerd_syscall_table syscalls tracerd_base)

tracerd_library(tracerd_values symbols/values
  tracerd_spec tracerd_plan PkgConfig::elfutils PkgConfig::bpf)

tracerd_library(tracerd_files symbols/files
  tracerd_base PkgConfig::elfutils PkgConfig::bpf PkgConfig::compression)

tracerd_library(tracerd_source symbols/source tracerd_files ${IBERTY_LIBRARY})

tracerd_library(tracerd_places symbols/places tracerd_source tracerd_spec tracerd_worker_proto)

tracerd_library(tracerd_unwind symbols/stacks
  tracerd_source tracerd_event tracerd_question_proto absl::node_hash_map)

tracerd_library(tracerd_resolve symbols/resolve tracerd_places tracerd_values tracerd_question_proto)

tracerd_proto_library(tracerd_state_proto ${PROJECT_SOURCE_DIR}/proto tracerd/internal/state.proto)
target_link_libraries(tracerd_state_proto PUBLIC tracerd_proto)

tracerd_library(tracerd_state . tracerd_base tracerd_state_proto spdlog::spdlog)

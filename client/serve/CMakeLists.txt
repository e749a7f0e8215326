pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

tracerd_library(tracectl_serve . tracectl_core tracectl_agg tracectl_web)
target_link_libraries(tracectl_serve PRIVATE PkgConfig::httplib OpenSSL::SSL protobuf::libprotobuf)

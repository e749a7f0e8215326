# Installs the client library for find_package(tracerd), as the component `client`.
#
# The installed library is one archive, which also holds the objects of every target of ours that
# tracerd_client links. Their headers and names stay private that way.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_library(tracerd_client_archive STATIC)
set_target_properties(tracerd_client_archive PROPERTIES
  OUTPUT_NAME tracerd_client EXPORT_NAME client LINKER_LANGUAGE CXX
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/archive)
target_compile_features(tracerd_client_archive INTERFACE cxx_std_20)
target_link_libraries(tracerd_client_archive INTERFACE absl::status absl::statusor)

block()
  set(pending tracerd_client)
  set(seen tracerd_options)
  while(pending)
    list(POP_FRONT pending library)
    if(library IN_LIST seen)
      continue()
    endif()
    list(APPEND seen ${library})
    if(library MATCHES "^tracerd_")
      target_sources(tracerd_client_archive PRIVATE $<TARGET_OBJECTS:${library}>)
      add_dependencies(tracerd_client_archive ${library})
      get_target_property(linked ${library} LINK_LIBRARIES)
      list(APPEND pending ${linked})
    else()
      target_link_libraries(tracerd_client_archive INTERFACE $<LINK_ONLY:${library}>)
    endif()
  endwhile()

  set(folder ${CMAKE_INSTALL_LIBDIR}/cmake/tracerd)
  set(version_file ${PROJECT_BINARY_DIR}/tracerd-config-version.cmake)
  write_basic_package_version_file(${version_file} COMPATIBILITY SameMinorVersion)
  install(TARGETS tracerd_client_archive EXPORT tracerd-targets
    ARCHIVE COMPONENT client
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY client/include/ TYPE INCLUDE COMPONENT client)
  install(EXPORT tracerd-targets NAMESPACE tracerd:: DESTINATION ${folder} COMPONENT client)
  install(FILES cmake/tracerd-config.cmake ${version_file} DESTINATION ${folder} COMPONENT client)
endblock()

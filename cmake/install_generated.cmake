# Runs during `cmake --install`. install_programs.cmake sets its variables.

function(install_text path text)
  message(STATUS "Installing: $ENV{DESTDIR}${path}")
  file(WRITE "$ENV{DESTDIR}${path}" "${text}")
  file(CHMOD "$ENV{DESTDIR}${path}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} "${path}" PARENT_SCOPE)
endfunction()

get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
get_filename_component(bindir "${bindir}" ABSOLUTE BASE_DIR "${prefix}")
get_filename_component(mandir "${mandir}" ABSOLUTE BASE_DIR "${prefix}")

foreach(name tracerd.service tracerd-serve.service)
  file(READ "${source}/systemd/${name}" unit)
  string(REPLACE "=/usr/bin/" "=${bindir}/" unit "${unit}")
  install_text("${prefix}/lib/systemd/system/${name}" "${unit}")
endforeach()

execute_process(COMMAND "${tracectl}" __man OUTPUT_VARIABLE page COMMAND_ERROR_IS_FATAL ANY)
install_text("${mandir}/man1/tracectl.1" "${page}")

# One folder is one target, so an include against the direction of the layers fails to link.

add_library(tracerd_options INTERFACE)
target_include_directories(tracerd_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(tracerd_options INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers -fstack-protector-strong)
target_compile_definitions(tracerd_options INTERFACE TRACERD_VERSION="${PROJECT_VERSION}")
add_link_options(LINKER:--as-needed LINKER:-z,relro)

# tracerd_library(NAME FOLDER [DEPENDENCY...] [EXCEPT FILE]): a static library of the .cc files in
# FOLDER.
function(tracerd_library name folder)
  cmake_parse_arguments(arg "" EXCEPT "" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/${arg_EXCEPT})
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC tracerd_options ${arg_UNPARSED_ARGUMENTS})
endfunction()

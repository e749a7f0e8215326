# Instrumented builds, for the presets asan, tsan and fuzz.

set(TRACERD_SANITIZE "" CACHE STRING "The value of -fsanitize=, or nothing")
option(TRACERD_LIBFUZZER "Link the fuzz targets to libFuzzer, which needs clang" OFF)

if(TRACERD_SANITIZE)
  add_compile_options(-fsanitize=${TRACERD_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${TRACERD_SANITIZE})
endif()
if(TRACERD_LIBFUZZER)
  target_compile_options(tracerd_options INTERFACE -fsanitize=fuzzer-no-link)
endif()

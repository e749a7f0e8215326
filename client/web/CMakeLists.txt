# esbuild only strips the types. tests/lint checks them.
find_program(ESBUILD esbuild REQUIRED)

set(bundle ${CMAKE_CURRENT_BINARY_DIR}/bundle)
set(assets ${CMAKE_CURRENT_BINARY_DIR}/assets.cc)
file(GLOB_RECURSE page CONFIGURE_DEPENDS page/* vendor/*)
add_custom_command(OUTPUT ${assets}
  COMMAND ${ESBUILD} app=page/main.ts --bundle --minify --target=es2021 --log-level=warning
          --alias:uplot=./vendor/uplot/uPlot.esm.js --outdir=${bundle}
  COMMAND ${CMAKE_COMMAND} -E copy page/index.html page/sign-in.html page/icon.svg ${bundle}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${bundle} -DOUTPUT=${assets} -P embed.cmake
  DEPENDS ${page} embed.cmake
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Bundling the web page"
  VERBATIM)

tracerd_library(tracectl_web . tracectl_output tracectl_profile tracerd_aggregate)
target_sources(tracectl_web PRIVATE ${assets})

if(TRACERD_INSTALL)
  include(GNUInstallDirs)
  install(FILES vendor/uplot/LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME uplot-licence
    COMPONENT programs)
endif()

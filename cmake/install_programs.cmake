# Installs the programs with their units, manual and completion, as the component `programs`.
# Nothing goes to /etc, so an installation never overwrites a configuration.

include(GNUInstallDirs)

block()
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME programs)
  set(data ${CMAKE_INSTALL_DATADIR})

  install(TARGETS tracerd tracectl)

  # These files depend on the prefix and on the built program, which only the installation
  # knows. It writes them in place, so that it needs no right to change the build folder.
  install(CODE "
    set(source [[${PROJECT_SOURCE_DIR}]])
    set(tracectl [[$<TARGET_FILE:tracectl>]])
    set(bindir [[${CMAKE_INSTALL_BINDIR}]])
    set(mandir [[${CMAKE_INSTALL_MANDIR}]])
    include([[${PROJECT_SOURCE_DIR}/cmake/install_generated.cmake]])")

  install(FILES systemd/tracerd.socket DESTINATION lib/systemd/system)
  install(FILES systemd/tracerd.sysusers DESTINATION lib/sysusers.d RENAME tracerd.conf)
  install(FILES deploy/man/tracerd.toml.5 DESTINATION ${CMAKE_INSTALL_MANDIR}/man5)
  install(FILES deploy/man/tracerd.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
  install(FILES deploy/completion/tracectl.bash
    DESTINATION ${data}/bash-completion/completions RENAME tracectl)
  install(FILES deploy/completion/tracectl.zsh
    DESTINATION ${data}/zsh/site-functions RENAME _tracectl)
  install(FILES deploy/tracerd.toml systemd/bpf.conf systemd/debuginfod.conf systemd/offline.conf
    DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)
  install(DIRECTORY deploy/prometheus deploy/grafana DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)
  install(DIRECTORY docs/ TYPE DOC)
endblock()

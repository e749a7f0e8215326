tracerd_library(tracerd_service . tracerd_base spdlog::spdlog PkgConfig::systemd)

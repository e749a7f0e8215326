find_package(ZLIB REQUIRED)
tracerd_library(tracectl_profiles . tracectl_exports tracectl_profile ZLIB::ZLIB)

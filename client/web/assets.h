// The files of the web page, which the build bundles from page/ and puts into the program.

#pragma once

#include <span>
#include <string_view>

namespace tracerd::web {

struct Asset {
  std::string_view path;  // of its URL
  std::string_view content_type;
  std::string_view body;
};

// They hold no data of any daemon, and no inline script or style.
std::span<const Asset> Assets();

}  // namespace tracerd::web

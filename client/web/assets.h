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

// "/sign-in.html" is for a browser without the token, and so has its style inline. No other has.
std::span<const Asset> Assets();

}  // namespace tracerd::web

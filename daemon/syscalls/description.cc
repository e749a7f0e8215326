#include "daemon/syscalls/description.h"

#include <algorithm>
#include <utility>

namespace tracerd::syscalls {
namespace {

void GoUp(std::string& path) { path.resize(std::max<size_t>(path.rfind('/'), 1)); }

void GoDown(std::string& path, std::string_view name) {
  if (path.back() != '/') path += '/';
  path += name;
}

}  // namespace

DescriptionPtr Describe(std::string text) {
  auto description = std::make_shared<Description>(Description{.shown = text, .canonical = true});
  description->file = std::move(text);
  return description;
}

DescriptionPtr DescribeSocket(std::string protocol, std::string local, std::string peer) {
  auto socket = std::make_shared<Description>(Description{
      .protocol = std::move(protocol), .local = std::move(local), .peer = std::move(peer)});
  Reword(*socket);
  return socket;
}

void Reword(Description& socket) {
  socket.shown = socket.protocol;
  if (!socket.local.empty() || !socket.peer.empty()) {
    socket.shown += ":[" + socket.local + (socket.peer.empty() ? "" : "->") + socket.peer + "]";
  }
  socket.file = socket.shown;
}

bool Resolve(const Description* directory, std::string_view path, bool path_is_cut,
             Description& out) {
  if (path.starts_with('/')) {
    out.shown = out.file = "/";
    out.cut = false;
    out.canonical = true;
  } else if (directory != nullptr && (path.empty() || directory->shown.starts_with('/'))) {
    out.shown = directory->shown;
    out.file = directory->file;
    out.cut = directory->cut;
    out.canonical = directory->canonical;
  } else {
    return false;
  }
  while (!path.empty() && !out.cut) {
    const std::string_view name = path.substr(0, path.find('/'));
    const bool partial = path_is_cut && name.size() == path.size();
    path.remove_prefix(std::min(path.size(), name.size() + 1));
    if (name.empty() || (name == "." && !partial)) continue;
    const bool up = name == ".." && !partial;
    up ? GoUp(out.file) : GoDown(out.file, name);
    out.canonical = out.canonical && up;
    out.canonical ? GoUp(out.shown) : GoDown(out.shown, name);
    out.cut = out.shown.size() > kMaxPathBytes;
  }
  out.cut = out.cut || path_is_cut;
  return true;
}

}  // namespace tracerd::syscalls

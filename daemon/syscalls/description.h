// What a descriptor or a working directory refers to, in words.

#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace tracerd::syscalls {

// A directory and a path within it can each have PATH_MAX bytes.
inline constexpr size_t kMaxPathBytes = 8192;

// Copies of a descriptor share one, as they share the kernel's open file.
struct Description {
  // A path that leads to the file, or words such as "pipe:[123]" and "TCP:[LOCAL->PEER]".
  std::string shown;
  // The same with each ".." taken by name, which is wrong after a symbolic link. Filters match it.
  std::string file;
  bool cut = false;
  bool canonical = false;  // `shown` passes through no symbolic link

  // Only of a socket. An end that is not known is empty.
  std::string protocol;
  std::string local;
  std::string peer;

  bool is_socket() const { return !protocol.empty(); }
};

using DescriptionPtr = std::shared_ptr<Description>;

// `text` is what /proc says, or would say.
DescriptionPtr Describe(std::string text);

DescriptionPtr DescribeSocket(std::string protocol, std::string local, std::string peer);

// Brings `shown` and `file` up to date with the socket's ends.
void Reword(Description& socket);

// Sets `out` to what `path` names, starting at `directory`, which may be null. Returns false if
// that cannot be told. It reuses the memory of `out`.
bool Resolve(const Description* directory, std::string_view path, bool path_is_cut,
             Description& out);

}  // namespace tracerd::syscalls

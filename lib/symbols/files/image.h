// The bytes of a file, in private memory that libelf and relocation may write to.

#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "lib/base/status.h"

namespace tracerd::symbols {

inline constexpr uint64_t kMaxFileBytes = uint64_t{3} << 30;

class Image {
 public:
  enum class Hold {
    kCopy,  // keeps no tie to the file, which may then be overwritten
    kMap,   // reads only the pages that are used
  };

  // A file compressed with xz or zstd, as kernel modules are, is unpacked. `name` is for errors.
  static absl::StatusOr<Image> Read(int fd, Hold hold, std::string_view name);
  static absl::StatusOr<Image> Copy(std::string_view bytes, std::string_view name);

  char* data() { return memory_.get(); }
  std::string_view bytes() const { return {memory_.get(), memory_.get_deleter().size}; }

 private:
  struct Unmap {
    size_t size;
    void operator()(char* memory) const;
  };

  static absl::StatusOr<Image> Map(int fd, size_t size, std::string_view name);

  std::unique_ptr<char, Unmap> memory_{nullptr, Unmap{0}};
};

// Unpacks an xz or zstd stream.
absl::StatusOr<std::string> Decompress(std::string_view packed, std::string_view name);

}  // namespace tracerd::symbols

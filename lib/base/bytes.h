// Reading little-endian binary data. Bytes are held in a std::string_view throughout the project.

#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace tracerd {

// The caller has checked that sizeof(T) bytes are there. They need not be aligned.
template <typename T>
T Load(const char* data) {
  T value;
  std::memcpy(&value, data, sizeof value);
  return value;
}

// `size` is 1, 2, 4 or 8.
inline uint64_t LoadUnsigned(const char* data, size_t size) {
  switch (size) {
    case 1:
      return Load<uint8_t>(data);
    case 2:
      return Load<uint16_t>(data);
    case 4:
      return Load<uint32_t>(data);
    default:
      return Load<uint64_t>(data);
  }
}

// Takes the low `bits` bits, from 1 to 64, as a signed number.
inline int64_t SignExtend(uint64_t value, size_t bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

inline bool IsScalarSize(size_t size) { return size == 1 || size == 2 || size == 4 || size == 8; }

// The bytes before the first NUL, or all of them.
inline std::string_view UpToNul(std::string_view bytes) {
  return bytes.substr(0, bytes.find('\0'));
}

// A bounds-checked reader. Reading past the end gives zeros and clears ok() for good, so a parser
// reads all that it wants and checks once.
class ByteCursor {
 public:
  explicit ByteCursor(std::string_view bytes) : rest_(bytes) {}

  template <typename T>
  T Read() {
    const std::string_view bytes = Take(sizeof(T));
    return bytes.empty() ? T{} : Load<T>(bytes.data());
  }

  std::string_view Take(size_t size) {
    if (size > rest_.size()) {
      ok_ = false;
      rest_ = {};
      return {};
    }
    const std::string_view bytes(rest_.data(), size);
    rest_.remove_prefix(size);
    return bytes;
  }

  // Takes a string and its terminator, and returns the string.
  std::string_view TakeCString() {
    const std::string_view text = Take(rest_.find('\0'));
    Take(1);
    return text;
  }

  std::string_view rest() const { return rest_; }
  bool ok() const { return ok_; }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace tracerd

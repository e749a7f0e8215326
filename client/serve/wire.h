// Writes protocol buffers field by field. OTLP needs a dozen small messages, for which generated
// classes would cost every run of tracectl start-up time, and every event several allocations.

#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace tracerd::serve {

class Wire {
 public:
  static_assert(std::endian::native == std::endian::little);

  size_t size() const { return bytes_.size(); }
  std::string Take() { return std::exchange(bytes_, {}); }

  void Varint(uint32_t field, uint64_t value) {
    Tag(field, 0);
    Number(value, bytes_);
  }

  // A fixed64, an sfixed64 or a double.
  template <typename T>
  void Fixed(uint32_t field, T value) {
    static_assert(sizeof(T) == 8);
    Tag(field, 1);
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  // A repeated field of those.
  template <typename T>
  void Packed(uint32_t field, std::span<const T> values) {
    static_assert(sizeof(T) == 8);
    if (values.empty()) return;
    Bytes(field, {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  }

  void Bytes(uint32_t field, std::string_view value) {
    Tag(field, 2);
    Number(value.size(), bytes_);
    bytes_ += value;
  }

  // A message, whose fields `fill` writes.
  template <typename Fill>
  void Message(uint32_t field, Fill fill) {
    Tag(field, 2);
    const size_t start = bytes_.size();
    fill();
    std::string length;
    Number(bytes_.size() - start, length);
    bytes_.insert(start, length);
  }

  // Fields that another Wire has written.
  void Raw(std::string_view fields) { bytes_ += fields; }

 private:
  void Tag(uint32_t field, uint32_t type) { Number(field << 3 | type, bytes_); }

  static void Number(uint64_t value, std::string& out) {
    for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
    out += static_cast<char>(value);
  }

  std::string bytes_;
};

}  // namespace tracerd::serve

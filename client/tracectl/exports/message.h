// Writes protobuf messages of other tools' formats by field number. Their schemas are large, and
// only a few fields of each are needed.

#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "lib/base/text.h"

namespace tracerd::tracectl {

class ProtoMessage {
 public:
  // Any integer type but the zigzag ones, an enum or a bool.
  ProtoMessage& Number(uint32_t field, uint64_t value) {
    Varint(field << 3 | kVarint);
    Varint(value);
    return *this;
  }

  ProtoMessage& Double(uint32_t field, double value) {
    Varint(field << 3 | kFixed64);
    const auto bits = std::bit_cast<uint64_t>(value);
    bytes_.append(reinterpret_cast<const char*>(&bits), sizeof bits);
    return *this;
  }

  // A reader refuses a string that is not UTF-8, so each bad byte becomes U+FFFD.
  ProtoMessage& Text(uint32_t field, std::string_view text) {
    return IsUtf8(text) ? Bytes(field, text) : Bytes(field, ToUtf8(text));
  }

  ProtoMessage& Add(uint32_t field, const ProtoMessage& inner) {
    return Bytes(field, inner.bytes_);
  }

  ProtoMessage& Packed(uint32_t field, std::span<const uint64_t> values) {
    ProtoMessage packed;
    for (const uint64_t value : values) packed.Varint(value);
    return Add(field, packed);
  }

  // Appends the fields of a message of the same type.
  ProtoMessage& Merge(std::string_view encoded) {
    bytes_ += encoded;
    return *this;
  }

  const std::string& bytes() const { return bytes_; }
  void Clear() { bytes_.clear(); }

 private:
  enum WireType : uint8_t { kVarint, kFixed64, kDelimited };

  ProtoMessage& Bytes(uint32_t field, std::string_view bytes) {
    Varint(field << 3 | kDelimited);
    Varint(bytes.size());
    return Merge(bytes);
  }

  void Varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
    bytes_ += static_cast<char>(value);
  }

  std::string bytes_;
};

}  // namespace tracerd::tracectl

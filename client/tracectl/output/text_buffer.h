// A growing buffer for output. Appending is inline and, once the buffer has grown, never allocates.

#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace tracerd::tracectl {

// A text that is appended again and again. Copying a block of fixed size spares a call of memcpy().
class PaddedText {
 public:
  static constexpr size_t kBlock = 48;

  explicit PaddedText(std::string text = "") : size_(text.size()), padded_(std::move(text)) {
    padded_.resize(size_ + kBlock);
  }

 private:
  friend class TextBuffer;

  size_t size_;
  std::string padded_;
};

class TextBuffer {
 public:
  std::string_view view() const { return {storage_.data(), size_}; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  void Clear() { size_ = 0; }

  [[gnu::always_inline]] void Append(char c) {
    *Room(1) = c;
    ++size_;
  }

  [[gnu::always_inline]] void Append(std::string_view text) {
    std::copy(text.begin(), text.end(), Room(text.size()));
    size_ += text.size();
  }

  [[gnu::always_inline]] void Append(const PaddedText& text) {
    const size_t size = text.size_;
    const char* from = text.padded_.data();
    char* to = Room(size + PaddedText::kBlock);
    std::memcpy(to, from, PaddedText::kBlock);
    if (size > PaddedText::kBlock) [[unlikely]] {
      std::memcpy(to, from, size);
    }
    size_ += size;
  }

  // An integer, or the shortest text that reads back as the same float.
  template <typename T>
  void AppendNumber(T number) {
    char* start = Room(kLongestNumber);
    size_ += std::to_chars(start, start + kLongestNumber, number).ptr - start;
  }

  // Eight digits at a time, since dividing 32 bits is cheaper and the groups do not wait in turn.
  void AppendNumber(uint64_t number) {
    constexpr uint32_t kGroup = 100'000'000;
    if (number < kGroup) return AppendNumber(static_cast<uint32_t>(number));
    AppendNumber(number / kGroup);
    AppendDigits<8>(number % kGroup);
  }

  // With "0x".
  void AppendHex(uint64_t number) {
    Append("0x");
    char* start = Room(kLongestNumber);
    size_ += std::to_chars(start, start + kLongestNumber, number, 16).ptr - start;
  }

  // The last `Width` decimal digits of `number`, with leading zeros.
  template <size_t Width>
  void AppendDigits(uint32_t number) {
    char* start = Room(Width);
    for (size_t end = Width; end >= 2; end -= 2, number /= 100) {
      std::memcpy(start + end - 2, kDigitPairs[number % 100].data(), 2);
    }
    if (Width % 2 != 0) *start = kDigitPairs[number % 10][1];
    size_ += Width;
  }

  // Two hexadecimal digits for each byte.
  void AppendHexBytes(std::string_view bytes) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    for (const unsigned char byte : bytes) {
      Append(kDigits[byte >> 4]);
      Append(kDigits[byte & 15]);
    }
  }

 private:
  static constexpr size_t kLongestNumber = 32;
  static constexpr auto kDigitPairs = [] {
    std::array<std::array<char, 2>, 100> pairs{};
    for (int i = 0; i < 100; ++i) {
      pairs[i] = {static_cast<char>('0' + i / 10), static_cast<char>('0' + i % 10)};
    }
    return pairs;
  }();

  [[gnu::always_inline]] char* Room(size_t bytes) {
    if (storage_.size() - size_ < bytes) Grow(bytes);
    return storage_.data() + size_;
  }

  [[gnu::cold, gnu::noinline]] void Grow(size_t bytes) { storage_.resize(2 * (size_ + bytes)); }

  std::string storage_;
  size_t size_ = 0;
};

}  // namespace tracerd::tracectl

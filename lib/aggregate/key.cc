#include "lib/aggregate/key.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "lib/base/bytes.h"
#include "lib/base/text.h"

namespace tracerd::aggregate {
namespace {

// A part is a tag and a word. That of a text is its size, and the text follows. Words are
// big-endian, so that keys sort as their numbers do.
enum Tag : char { kNegative, kUint, kBool, kReal, kText, kCutText, kMissing };

void Append(Tag tag, uint64_t word, std::string& key) {
  std::array<char, 1 + sizeof word> bytes{tag};
  word = __builtin_bswap64(word);
  std::memcpy(&bytes[1], &word, sizeof word);
  key.append(bytes.data(), bytes.size());
}

}  // namespace

void AppendInt(int64_t number, std::string& key) {
  Append(number < 0 ? kNegative : kUint, number, key);
}

void AppendUint(uint64_t number, std::string& key) { Append(kUint, number, key); }
void AppendBool(bool truth, std::string& key) { Append(kBool, truth ? 1 : 0, key); }
void AppendMissing(int reason, std::string& key) { Append(kMissing, reason, key); }

void AppendReal(double number, std::string& key) {
  const double canonical = std::isnan(number) ? NAN : number == 0 ? 0 : number;
  Append(kReal, std::bit_cast<uint64_t>(canonical), key);
}

void AppendText(std::string_view text, bool truncated, std::string& key) {
  if (text.size() > kMaxKeyTextBytes) {
    size_t size = kMaxKeyTextBytes;  // between two characters, if it is UTF-8
    while (size > kMaxKeyTextBytes - 3 && (text[size] & 0xc0) == 0x80) --size;
    text = text.substr(0, size);
    truncated = true;
  }
  Append(truncated ? kCutText : kText, text.size(), key);
  key.append(text);
}

void AppendPart(const v1::KeyPart& part, std::string& key) {
  const v1::Value& value = part.value();
  switch (value.value_case()) {
    case v1::Value::kIntValue:
      return AppendInt(value.int_value(), key);
    case v1::Value::kUintValue:
      return AppendUint(value.uint_value(), key);
    case v1::Value::kBoolValue:
      return AppendBool(value.bool_value(), key);
    case v1::Value::kFloatValue:
      return AppendReal(value.float_value(), key);
    case v1::Value::kStringValue:
      return AppendText(value.string_value(), part.truncated(), key);
    case v1::Value::kBytesValue:
      return AppendText(value.bytes_value(), part.truncated(), key);
    default:
      return AppendMissing(part.missing(), key);
  }
}

void WriteKey(std::string_view key, v1::Series& series) {
  for (ByteCursor cursor(key); !cursor.rest().empty();) {
    const auto tag = cursor.Read<Tag>();
    const uint64_t word = __builtin_bswap64(cursor.Read<uint64_t>());
    v1::KeyPart& part = *series.add_key();
    if (tag == kMissing) {
      part.set_missing(static_cast<v1::MissingReason>(word));
      continue;
    }
    v1::Value& value = *part.mutable_value();
    if (tag == kNegative) value.set_int_value(static_cast<int64_t>(word));
    if (tag == kUint) value.set_uint_value(word);
    if (tag == kBool) value.set_bool_value(word != 0);
    if (tag == kReal) value.set_float_value(std::bit_cast<double>(word));
    if (tag != kText && tag != kCutText) continue;
    const std::string_view text = cursor.Take(word);
    *(IsUtf8(text) ? value.mutable_string_value() : value.mutable_bytes_value()) = text;
    part.set_truncated(tag == kCutText);
  }
}

}  // namespace tracerd::aggregate

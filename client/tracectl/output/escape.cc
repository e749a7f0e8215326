#include "client/tracectl/output/escape.h"

#include <array>

#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

constexpr std::array<bool, 256> kPlain = [] {
  std::array<bool, 256> plain{};
  for (int c = ' '; c <= '~'; ++c) plain[c] = c != '"' && c != '\\';
  return plain;
}();

// The letter that follows the backslash, in both C and JSON, or 0.
char ShortEscape(char c) {
  switch (c) {
    case '"':
    case '\\':
      return c;
    case '\n':
      return 'n';
    case '\t':
      return 't';
    case '\r':
      return 'r';
    default:
      return 0;
  }
}

// `escape(bytes, valid)` writes a control character, or a byte that is not valid UTF-8.
template <typename Escape>
void AppendEscaped(std::string_view text, TextBuffer& out, Escape escape) {
  out.Append('"');
  for (;;) {
    size_t plain = 0;
    while (plain < text.size() && kPlain[static_cast<unsigned char>(text[plain])]) ++plain;
    out.Append(text.substr(0, plain));
    text.remove_prefix(plain);
    if (text.empty()) break;

    const size_t length = Utf8CharacterLength(text);
    const std::string_view character = text.substr(0, std::max<size_t>(length, 1));
    text.remove_prefix(character.size());
    if (const char letter = ShortEscape(character[0])) {
      out.Append('\\');
      out.Append(letter);
    } else if (length == 0 || IsControlCharacter(character)) {
      escape(character, length != 0);
    } else {
      out.Append(character);
    }
  }
  out.Append('"');
}

// Of a character of up to three bytes, as every control character is.
uint32_t CodePoint(std::string_view character) {
  constexpr std::array<uint8_t, 4> kLeadBits = {0, 0x7f, 0x1f, 0x0f};
  uint32_t code = character[0] & kLeadBits[character.size()];
  for (const char byte : character.substr(1)) code = code << 6 | (byte & 0x3f);
  return code;
}

}  // namespace

bool AppendJsonString(std::string_view text, TextBuffer& out) {
  bool exact = true;
  AppendEscaped(text, out, [&](std::string_view character, bool valid) {
    exact &= valid;
    const uint32_t code = valid ? CodePoint(character) : 0xfffd;
    const char big_endian[] = {static_cast<char>(code >> 8), static_cast<char>(code)};
    out.Append("\\u");
    out.AppendHexBytes({big_endian, sizeof big_endian});
  });
  return exact;
}

std::string JsonString(std::string_view text) {
  TextBuffer out;
  AppendJsonString(text, out);
  return std::string(out.view());
}

void AppendQuoted(std::string_view text, TextBuffer& out) {
  AppendEscaped(text, out, [&](std::string_view character, bool) {
    for (size_t i = 0; i < character.size(); ++i) {
      out.Append("\\x");
      out.AppendHexBytes(character.substr(i, 1));
    }
  });
}

std::string PrintableLines(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : Split(text, '\n')) lines.push_back(Printable(line));
  return Join(lines, "\n");
}

std::string PrintableSource(std::string_view text) {
  constexpr size_t kTabWidth = 8;
  std::string spaced;
  for (const char c : text) {
    spaced.append(c == '\t' ? kTabWidth - spaced.size() % kTabWidth : 1, c == '\t' ? ' ' : c);
  }
  return Printable(spaced);
}

}  // namespace tracerd::tracectl

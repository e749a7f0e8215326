#include "lib/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "absl/strings/ascii.h"

namespace tracerd {
namespace {

// Matches one byte against the item at the start of `pattern`, and returns the item's length or 0.
size_t MatchItem(std::string_view pattern, unsigned char byte) {
  const auto at = [&](size_t i) { return static_cast<unsigned char>(pattern[i]); };
  if (pattern[0] == '?') return 1;
  if (pattern[0] == '\\' && pattern.size() > 1) return at(1) == byte ? 2 : 0;
  if (pattern[0] == '[' && pattern.size() > 2) {
    const bool negated = pattern[1] == '!' || pattern[1] == '^';
    const size_t first = negated ? 2 : 1;
    if (const size_t end = pattern.find(']', first + 1); end != std::string_view::npos) {
      bool found = false;
      for (size_t i = first; i < end; ++i) {
        const unsigned char low = at(i);
        if (i + 2 < end && pattern[i + 1] == '-') i += 2;
        found |= low <= byte && byte <= at(i);
      }
      return found != negated ? end + 1 : 0;
    }
  }
  return at(0) == byte ? 1 : 0;
}

// Counts insertions, deletions, substitutions and swaps of neighbours, ignoring case.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1), last(b.size() + 1), row(b.size() + 1);
  std::iota(last.begin(), last.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const bool same = absl::ascii_tolower(a[i - 1]) == absl::ascii_tolower(b[j - 1]);
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (same ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
    older.swap(last);
    last.swap(row);
  }
  return last[b.size()];
}

}  // namespace

size_t Utf8CharacterLength(std::string_view text) {
  if (text.empty()) return 0;
  const auto at = [&](size_t i) { return static_cast<unsigned char>(text[i]); };
  const unsigned char lead = at(0);
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (text.size() < length) return 0;
  // The second byte rules out overlong forms, surrogates and values above U+10FFFF.
  const unsigned char low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const unsigned char high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  if (at(1) < low || at(1) > high) return 0;
  for (size_t i = 2; i < length; ++i) {
    if ((at(i) & 0xc0) != 0x80) return 0;
  }
  return length;
}

bool IsUtf8(std::string_view text) {
  while (const size_t length = Utf8CharacterLength(text)) text.remove_prefix(length);
  return text.empty();
}

std::string ToUtf8(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t length = Utf8CharacterLength(text);
    result += length != 0 ? text.substr(0, length) : "\xef\xbf\xbd";
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

bool IsControlCharacter(std::string_view character) {
  const auto at = [&](size_t i) { return static_cast<unsigned char>(character[i]); };
  if (character.size() == 1) return at(0) < 0x20 || at(0) == 0x7f;
  if (character.size() == 2) return at(0) == 0xc2 && at(1) < 0xa0;
  if (character.size() != 3 || at(0) != 0xe2) return false;
  return (at(1) == 0x80 && at(2) >= 0xa8 && at(2) <= 0xae) ||  // U+2028 to U+202E
         (at(1) == 0x81 && at(2) >= 0xa6 && at(2) <= 0xa9);    // U+2066 to U+2069
}

std::string Printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t length = Utf8CharacterLength(text);
    const std::string_view character = text.substr(0, std::max<size_t>(length, 1));
    text.remove_prefix(character.size());
    if (length != 0 && !IsControlCharacter(character)) {
      result += character;
    } else if (character == "\n" || character == "\t" || character == "\r") {
      result += character == "\n" ? "\\n" : character == "\t" ? "\\t" : "\\r";
    } else {
      for (const unsigned char byte : character) result += fmt::format("\\x{:02x}", byte);
    }
  }
  return result;
}

std::string Quoted(std::string_view text) { return "'" + Printable(text) + "'"; }

bool IsIdentifier(std::string_view text) {
  return !text.empty() && !absl::ascii_isdigit(text[0]) &&
         std::ranges::all_of(text, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

bool IsGlob(std::string_view text) { return text.find_first_of("*?[") != std::string_view::npos; }

bool GlobMatch(std::string_view pattern, std::string_view text) {
  // After a mismatch only the latest * needs to take more, which bounds the work.
  constexpr size_t kNone = std::string_view::npos;
  size_t p = 0, t = 0, after_star = kNone, star_took = 0;
  while (t < text.size()) {
    if (p < pattern.size() && pattern[p] == '*') {
      after_star = ++p;
      star_took = t;
    } else if (const size_t n = p < pattern.size() ? MatchItem(pattern.substr(p), text[t]) : 0) {
      p += n;
      ++t;
    } else if (after_star != kNone) {
      p = after_star;
      t = ++star_took;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', p) == kNone;
}

std::vector<std::string> NearNames(std::string_view name, std::span<const std::string> candidates,
                                   size_t limit) {
  const size_t allowed = std::clamp<size_t>((name.size() + 1) / 3, 1, 3);
  std::vector<std::pair<size_t, std::string_view>> near;
  for (const std::string& candidate : candidates) {
    if (candidate == name) continue;
    const size_t gap =
        std::max(candidate.size(), name.size()) - std::min(candidate.size(), name.size());
    const size_t distance = gap > allowed ? gap : EditDistance(name, candidate);
    if (distance <= allowed || (name.size() >= 4 && candidate.find(name) != std::string::npos)) {
      near.emplace_back(distance, candidate);
    }
  }
  std::sort(near.begin(), near.end());
  near.erase(std::unique(near.begin(), near.end()), near.end());
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(limit, near.size()); ++i) names.emplace_back(near[i].second);
  return names;
}

std::string DidYouMean(std::string_view name, std::span<const std::string> candidates) {
  std::vector<std::string> near = NearNames(name, candidates);
  for (std::string& each : near) each = Quoted(each);
  return near.empty() ? "" : "\n  did you mean " + Join(near, " or ") + "?";
}

absl::Status SyntaxError(std::string_view text, size_t position, std::string_view message) {
  const std::string before = Printable(text.substr(0, position));
  const auto columns = std::ranges::count_if(before, [](char c) { return (c & 0xc0) != 0x80; });
  return InvalidArgument("SYNTAX_ERROR", fmt::format("{}\n  {}\n  {}^", message, Printable(text),
                                                     std::string(columns, ' ')));
}

std::string Join(std::span<const std::string> parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const size_t end = std::min(text.find(separator), text.size());
    if (end != 0) parts.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

std::string_view Trim(std::string_view text) {
  while (!text.empty() && absl::ascii_isspace(text.front())) text.remove_prefix(1);
  while (!text.empty() && absl::ascii_isspace(text.back())) text.remove_suffix(1);
  return text;
}

}  // namespace tracerd

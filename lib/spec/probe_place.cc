#include "lib/spec/probe_place.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "lib/base/text.h"
#include "lib/spec/probe_scanner.h"

namespace tracerd::spec {
namespace {

using Kind = Place::Kind;

constexpr uint64_t kMaxLine = std::numeric_limits<int32_t>::max();
constexpr std::string_view kMarkerPrefix = "sdt_";
constexpr std::string_view kSourceEndings[] = {".c",   ".h",   ".cc",  ".hh", ".cpp", ".hpp",
                                               ".cxx", ".hxx", ".c++", ".C",  ".tcc", ".inc",
                                               ".inl", ".S",   ".s",   ".rs", ".go"};

// `sdt_PROVIDER:NAME` is a marker even without its '%', unless NAME is a line number.
bool IsBareMarker(std::string_view text) {
  const size_t colon = text.find(':');
  return text.starts_with(kMarkerPrefix) && colon != std::string_view::npos &&
         IsIdentifier(text.substr(0, colon)) && colon + 1 < text.size() && text[colon + 1] != ':' &&
         !std::isdigit(static_cast<unsigned char>(text[colon + 1]));
}

absl::StatusOr<Place> ParseMarker(PlaceScanner& scanner) {
  Place place{.kind = Kind::kMarker};
  const bool prefixed = scanner.Take(kMarkerPrefix);
  ASSIGN_OR_RETURN(place.marker, scanner.TakeWord("a marker, as in %sdt_PROVIDER:NAME"));
  if (scanner.Take(":")) {
    place.provider = std::move(place.marker);
    ASSIGN_OR_RETURN(place.marker, scanner.TakeWord("the marker's name"));
  } else if (prefixed) {
    place.marker.insert(0, kMarkerPrefix);
  }
  return place;
}

// Reads `@SRC`, or the `@VERSION` or `@@VERSION` of a symbol, which looks the same.
absl::Status ParseSource(PlaceScanner& scanner, std::string& source) {
  if (!source.empty() || !scanner.Take("@")) return absl::OkStatus();
  scanner.Take("@");
  ASSIGN_OR_RETURN(source, scanner.TakeWord("a source file after '@'"));
  return absl::OkStatus();
}

absl::Status ParseNames(PlaceScanner& scanner, std::string& function, std::string& source) {
  if (!scanner.rest().starts_with('@')) {
    ASSIGN_OR_RETURN(function, scanner.TakeWord("a function or a source file"));
  }
  return ParseSource(scanner, source);
}

absl::Status ParsePosition(PlaceScanner& scanner, Place& place) {
  if (scanner.Take(":")) {
    place.kind = Kind::kLine;
    ASSIGN_OR_RETURN(place.line, scanner.TakeNumber("a line number", kMaxLine));
  } else if (scanner.Take("+")) {
    place.kind = Kind::kOffset;
    ASSIGN_OR_RETURN(place.offset, scanner.TakeNumber("an offset in bytes", UINT32_MAX));
  } else if (scanner.Take(";")) {
    place.kind = Kind::kPattern;
    ASSIGN_OR_RETURN(place.pattern, scanner.TakePattern());
  } else if (scanner.Take("%")) {
    place.kind = Kind::kReturn;
    if (!scanner.Take("return")) return scanner.Fail("expected 'return' after '%'");
  }
  return absl::OkStatus();
}

absl::StatusOr<Place> ParseCodePlace(std::string_view spec, PlaceScanner& scanner) {
  const size_t start = scanner.position();
  Place place;
  RETURN_IF_ERROR(ParseNames(scanner, place.function, place.source));
  RETURN_IF_ERROR(ParsePosition(scanner, place));
  if (!place.function.empty()) RETURN_IF_ERROR(ParseSource(scanner, place.source));

  const bool by_line = place.kind == Kind::kLine || place.kind == Kind::kPattern;
  if (by_line && place.source.empty() && LooksLikeSource(place.function)) {
    place.source = std::exchange(place.function, "");
  }
  if (place.function.empty() && !by_line) {
    return SyntaxError(spec, start, "a source file needs ':LINE' or ';PATTERN' after it");
  }
  if (place.function.empty() && place.kind == Kind::kLine && place.line == 0) {
    return SyntaxError(spec, scanner.position() - 1, "the lines of a file count from 1");
  }
  return place;
}

std::string QuotedWord(std::string_view word) {
  std::string quoted = "\"";
  for (const char c : word) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

// A word in a form that the scanner gives back whole, whatever follows it.
std::string SpellWord(std::string_view word) {
  const std::string followed = fmt::format("{}+1 x()", word);
  PlaceScanner scanner(followed, 0, Separator::kSpace);
  const absl::StatusOr<std::string> read = scanner.TakeWord("");
  const size_t equals = word.find('=');
  const bool like_a_name = word.starts_with("p,") || word.starts_with("r,") ||
                           (equals != std::string_view::npos && word.find("operator") > equals);
  if (read.ok() && *read == word && scanner.position() == word.size() && !like_a_name) {
    return std::string(word);
  }
  return QuotedWord(word);
}

}  // namespace

bool LooksLikeSource(std::string_view word) {
  if (word.find("::") != std::string_view::npos) return false;
  // A Go function has a path too, but also a dot after it: "net/http.Get".
  const size_t slash = word.rfind('/');
  if (slash != std::string_view::npos && word.find('.', slash) == std::string_view::npos) {
    return true;
  }
  return std::ranges::any_of(kSourceEndings,
                             [&](std::string_view ending) { return word.ends_with(ending); });
}

absl::StatusOr<Place> ParsePlace(std::string_view spec, size_t& position, Separator separator) {
  PlaceScanner scanner(spec, position, separator);
  if (scanner.rest().starts_with("%return") && !scanner.rest().substr(7).starts_with('_')) {
    return scanner.Fail("expected a function before '%return'");
  }
  const bool marker = scanner.Take("%") || IsBareMarker(scanner.rest());
  ASSIGN_OR_RETURN(Place place, marker ? ParseMarker(scanner) : ParseCodePlace(spec, scanner));
  if (!scanner.AtEnd()) {
    return scanner.Fail(
        "expected the end of the place, which takes one of :LINE, +OFFSET, ;PATTERN and %return");
  }
  position = scanner.position();
  return place;
}

std::string SpellFunction(std::string_view name) { return SpellWord(name); }

std::string Spell(const Place& place, Quotes quotes) {
  const auto word = quotes == Quotes::kAlways ? QuotedWord : SpellWord;
  if (place.kind == Kind::kMarker) {
    if (place.provider.empty()) return "%" + word(place.marker);
    return fmt::format("%{}{}:{}", kMarkerPrefix, word(place.provider), word(place.marker));
  }
  std::string text = place.function.empty() ? "" : word(place.function);
  if (!place.source.empty()) {
    if (!text.empty() || !LooksLikeSource(place.source)) text += '@';
    text += word(place.source);
  }
  switch (place.kind) {
    case Kind::kReturn:
      return text + "%return";
    case Kind::kOffset:
      return fmt::format("{}+{}", text, place.offset);
    case Kind::kLine:
      return fmt::format("{}:{}", text, place.line);
    case Kind::kPattern:
      return text + ";" + place.pattern;
    default:
      return text;
  }
}

absl::StatusOr<LineRange> ParseLineRange(std::string_view text) {
  PlaceScanner scanner(Trim(text), 0, Separator::kSpace);
  LineRange range;
  RETURN_IF_ERROR(ParseNames(scanner, range.function, range.source));
  if (scanner.Take(":")) {
    ASSIGN_OR_RETURN(range.first, scanner.TakeNumber("a line number", kMaxLine));
    if (scanner.Take("-")) {
      ASSIGN_OR_RETURN(range.last, scanner.TakeNumber("the last line's number", kMaxLine));
    } else if (scanner.Take("+")) {
      ASSIGN_OR_RETURN(const uint64_t count, scanner.TakeNumber("a number of lines", kMaxLine));
      if (count == 0) return scanner.Fail("the range is empty");
      range.last = range.first + count - 1;
    }
    if (range.last < range.first) return scanner.Fail("the range ends before it begins");
  }
  RETURN_IF_ERROR(ParseSource(scanner, range.source));
  if (!scanner.rest().empty()) return scanner.Fail("expected FUNC[@SRC] or SRC:FIRST-LAST");
  if (range.source.empty() && LooksLikeSource(range.function)) {
    range.source = std::exchange(range.function, "");
  }
  return range;
}

}  // namespace tracerd::spec

#include "lib/spec/probe.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "lib/base/text.h"

namespace tracerd::spec {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

bool IsNameCharacter(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }

absl::Status CheckText(std::string_view text) {
  if (text.size() > kMaxSpecBytes) {
    return LimitExceeded(fmt::format("a spec of {} bytes is longer than the limit of {}",
                                     text.size(), kMaxSpecBytes));
  }
  if (text.empty()) {
    return SyntaxError(text, 0, "the spec is empty; name a function, or a source file and line");
  }
  for (size_t at = 0; at < text.size();) {
    const size_t length = Utf8CharacterLength(text.substr(at));
    if (length == 0) return SyntaxError(text, at, "a spec must be UTF-8 text");
    if (text[at] != '\t' && IsControlCharacter(text.substr(at, length))) {
      return SyntaxError(text, at, "a spec is one line, without control characters");
    }
    at += length;
  }
  return absl::OkStatus();
}

absl::Status CheckIdentifier(std::string_view text, size_t begin, size_t end) {
  size_t at = begin;
  if (!std::isdigit(static_cast<unsigned char>(text[at]))) {
    while (at < end && IsNameCharacter(text[at])) ++at;
  }
  if (at < end || begin == end) {
    return SyntaxError(text, at, "a probe's name is a letter or '_', then letters, digits or '_'");
  }
  if (end - begin > kMaxNameBytes) {
    return SyntaxError(text, begin + kMaxNameBytes,
                       fmt::format("a probe's name has a limit of {} characters", kMaxNameBytes));
  }
  return absl::OkStatus();
}

// Reads text[begin, end) as NAME, GROUP:NAME or the kernel's GROUP/NAME.
absl::StatusOr<std::string> ParseName(std::string_view text, size_t begin, size_t end) {
  std::string name(text.substr(begin, end - begin));
  if (const size_t split = name.find_first_of(":/"); split != std::string::npos) {
    RETURN_IF_ERROR(CheckIdentifier(text, begin, begin + split));
    name[split] = ':';
    begin += split + 1;
  }
  RETURN_IF_ERROR(CheckIdentifier(text, begin, end));
  return name;
}

// The position of the '=' that ends a name. One in a pattern or in `operator=` does not.
std::optional<size_t> FindEndOfName(std::string_view text) {
  const size_t at = text.find_first_of("=;@+%(<\"'\\ \t");
  if (at == std::string_view::npos || text[at] != '=') return std::nullopt;
  std::string_view before = text.substr(0, at);
  before = before.substr(0, before.find_last_not_of("!-*/&|^>") + 1);
  if (before == "operator" || before.ends_with("::operator")) return std::nullopt;
  return at;
}

// The position of the first comma of `p:NAME,PLACE` or `r:NAME,PLACE`.
std::optional<size_t> FindCommaForm(std::string_view text) {
  if (text.size() < 2 || (text[0] != 'p' && text[0] != 'r')) return std::nullopt;
  if ((text[1] != ':' && text[1] != ',') || text.substr(1).starts_with("::")) return std::nullopt;
  const size_t at = text.find_first_of(",= \t");
  if (at == std::string_view::npos || text[at] != ',') return std::nullopt;
  return at;
}

absl::StatusOr<Probe> ParseCommaForm(std::string_view text, size_t comma) {
  Probe probe;
  if (comma > 1) {
    ASSIGN_OR_RETURN(probe.name, ParseName(text, 2, comma));
  }
  const size_t start = std::min(text.find_first_not_of(" \t", comma + 1), text.size());
  size_t position = start;
  ASSIGN_OR_RETURN(probe.place, ParsePlace(text, position, Separator::kComma));
  if (text[0] == 'r') {
    if (probe.place.kind != Place::Kind::kEntry && probe.place.kind != Place::Kind::kReturn) {
      return SyntaxError(text, start, "'r:' takes a function, without a line or an offset");
    }
    probe.place.kind = Place::Kind::kReturn;
  }
  ASSIGN_OR_RETURN(probe.arguments, ParseArguments(text, position, Separator::kComma));
  return probe;
}

// "net::Conn::send(int)" gives "net_Conn_send", and "main.(*T).Run" gives "main_T_Run".
std::string IdentifierFor(std::string_view function) {
  std::string name;
  bool gap = false;
  int depth = 0;
  for (size_t i = 0; i < function.size(); ++i) {
    const char c = function[i];
    const bool attached = i > 0 && (IsNameCharacter(function[i - 1]) || function[i - 1] == '>');
    if (c == '(' && attached && depth == 0) break;
    if (c == '<' && (attached || depth > 0)) ++depth;
    if (c == '>' && depth > 0) --depth;
    if (depth > 0 || !IsNameCharacter(c)) {
      gap = !name.empty();
      continue;
    }
    if (std::exchange(gap, false)) name += '_';
    name += c;
  }
  return IsIdentifier(name) ? name : "at_" + name;
}

}  // namespace

absl::StatusOr<Probe> ParseProbe(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  text = Trim(text);
  RETURN_IF_ERROR(CheckText(text));
  if (const auto comma = FindCommaForm(text)) return ParseCommaForm(text, *comma);

  Probe probe;
  size_t position = 0;
  if (const auto equals = FindEndOfName(text)) {
    ASSIGN_OR_RETURN(probe.name, ParseName(text, 0, *equals));
    position = *equals + 1;
  }
  ASSIGN_OR_RETURN(probe.place, ParsePlace(text, position, Separator::kSpace));
  ASSIGN_OR_RETURN(probe.arguments, ParseArguments(text, position, Separator::kSpace));
  return probe;
}

std::string Spell(const Probe& probe) {
  const std::string name = probe.name.empty() ? "" : probe.name + "=";
  const std::string arguments = probe.arguments.empty() ? "" : " " + Spell(probe.arguments);
  std::string plain = name + Spell(probe.place) + arguments;
  // A word that is sound alone can still read as something else beside its neighbours.
  const absl::StatusOr<Probe> again = ParseProbe(plain);
  if (again.ok() && *again == probe) return plain;
  return name + Spell(probe.place, Quotes::kAlways) + arguments;
}

std::string DefaultName(const Place& place, std::string_view function) {
  if (place.kind == Place::Kind::kMarker) {
    return IdentifierFor("sdt_" + place.provider).substr(0, kMaxNameBytes) + ":" +
           IdentifierFor(place.marker).substr(0, kMaxNameBytes);
  }
  std::string suffix;
  if (place.kind == Place::Kind::kReturn) suffix = "__return";
  if (place.kind == Place::Kind::kLine && !place.function.empty() && place.line != 0) {
    suffix = fmt::format("_L{}", place.line);
  }
  return IdentifierFor(function).substr(0, kMaxNameBytes - suffix.size()) + suffix;
}

}  // namespace tracerd::spec

// Text that comes from users and traced programs: checking, escaping, matching and suggesting.

#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/status.h"

namespace tracerd {

// The length of the valid UTF-8 character at the start of `text`, or 0 if there is none.
size_t Utf8CharacterLength(std::string_view text);

bool IsUtf8(std::string_view text);

// Replaces each byte that is not valid UTF-8 by U+FFFD.
std::string ToUtf8(std::string_view text);

// Whether a terminal could act on this one valid character: C0 and C1 controls, DEL, and the marks
// that break lines or change the direction of text.
bool IsControlCharacter(std::string_view character);

// Writes control characters and invalid UTF-8 as \n, \t, \r or \xNN. Safe for a terminal or a log.
std::string Printable(std::string_view text);

// Printable(), in single quotes: how an error names a thing.
std::string Quoted(std::string_view text);

bool IsIdentifier(std::string_view text);

// Whether `text` has any of * ? [.
bool IsGlob(std::string_view text);

// Matches bytes against *, ?, [a-z], [!a-z] and \x. A * also matches '/'. Does not allocate.
bool GlobMatch(std::string_view pattern, std::string_view text);

// The candidates that `name` could be a slip for, nearest first.
std::vector<std::string> NearNames(std::string_view name, std::span<const std::string> candidates,
                                   size_t limit = 3);

// "\n  did you mean 'a' or 'b'?" to append to an error, or "" if nothing is near.
std::string DidYouMean(std::string_view name, std::span<const std::string> candidates);

// An error that shows `text` with a caret under the byte at `position`.
absl::Status SyntaxError(std::string_view text, size_t position, std::string_view message);

std::string Join(std::span<const std::string> parts, std::string_view separator);

// The parts between separators, without the empty ones.
std::vector<std::string_view> Split(std::string_view text, char separator);

// Without leading and trailing white space.
std::string_view Trim(std::string_view text);

}  // namespace tracerd

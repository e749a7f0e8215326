// Quoting text that comes from traced programs, so that it breaks neither JSON nor a terminal.

#pragma once

#include <string>
#include <string_view>

#include "client/tracectl/output/text_buffer.h"

namespace tracerd::tracectl {

// Appends a JSON string. Returns false if `text` is not UTF-8: each bad byte is then U+FFFD.
bool AppendJsonString(std::string_view text, TextBuffer& out);

std::string JsonString(std::string_view text);

// Appends `text` in double quotes, with \" \\ \n \t \r, and \xNN for other controls and bad bytes.
void AppendQuoted(std::string_view text, TextBuffer& out);

// Printable() for a message of several lines, whose line breaks stay.
std::string PrintableLines(std::string_view text);

// Printable() for a line of source code, whose tabs become spaces up to the next multiple of 8.
std::string PrintableSource(std::string_view text);

}  // namespace tracerd::tracectl

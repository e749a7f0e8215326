// What a fuzz target defines, and the form of its input.
//
// An input is a few parts with "\n--\n" between them. A part is plain bytes, or a protobuf message
// in text format, so that a corpus can be read and written by hand.

#pragma once

#include <google/protobuf/message.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/fd.h"

namespace tracerd::fuzz {

inline constexpr std::string_view kSeparator = "\n--\n";

using Parts = std::vector<std::string>;

// Each target defines these two. The first gives each part's type, or null for bytes.
std::vector<const google::protobuf::Message*> PartTypes();
// Returns false if the code under test refused the input.
bool Run(const Parts& parts);

// Always as many as PartTypes() has.
Parts SplitInput(std::string_view input);

bool ParseText(const std::string& text, google::protobuf::Message& message);

template <typename Message>
std::optional<Message> Parse(const std::string& text) {
  Message message;
  if (!ParseText(text, message)) return std::nullopt;
  return message;
}

// Aborts unless the claim holds.
void Require(bool holds, std::string_view claim);

UniqueFd MemoryFile(std::string_view bytes);

}  // namespace tracerd::fuzz

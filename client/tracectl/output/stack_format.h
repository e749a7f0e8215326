// Call stacks as text and as JSON. docs/stacks.md describes both.

#pragma once

#include <string>
#include <vector>

#include "client/tracectl/output/json.h"
#include "tracerd/client/event.h"

namespace tracerd::tracectl {

// "parse at /src/http.c:212", or as much of that as is known. Safe for a terminal.
std::string FrameText(const client::Frame& frame);

JsonObject FrameRecord(const client::Frame& frame);

// A line for each frame, and one more if it is cut.
std::string StackText(const client::Stack& stack);

// For each of the batch's stacks, the lines that follow its event's.
std::vector<std::string> StackTexts(const client::Batch& batch);

// For each of the batch's stacks, the members that its event gains, with a comma before them.
std::vector<std::string> StackMembers(const client::Batch& batch);

}  // namespace tracerd::tracectl

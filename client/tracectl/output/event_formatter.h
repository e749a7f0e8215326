// Events as lines of text or JSON. This is the hot path: what depends on a schema, a task or the
// second is worked out once, and an event costs no allocation and no lookup by name.

#pragma once

#include <functional>
#include <memory>

#include "client/tracectl/output/text_buffer.h"
#include "tracerd/client/event.h"

namespace tracerd::tracectl {

// Serves one stream.
class EventFormatter {
 public:
  virtual ~EventFormatter() = default;
  // Appends one line for each event.
  virtual void Append(const client::Batch& batch, TextBuffer& out) = 0;
};

std::unique_ptr<EventFormatter> MakeTextFormatter();

// With `quote_int64`, integers of 64 bits are strings, since JavaScript would round them.
// `wanted` is asked about each event just before its line would be appended.
using EventTest = std::function<bool(const client::Event&)>;
std::unique_ptr<EventFormatter> MakeJsonFormatter(bool quote_int64, EventTest wanted = nullptr);

}  // namespace tracerd::tracectl

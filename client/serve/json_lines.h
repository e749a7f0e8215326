// A stream's messages as the lines that `-o json` prints.

#pragma once

#include <memory>
#include <string_view>

#include "client/tracectl/output/event_formatter.h"
#include "tracerd/client/stream.h"

namespace tracerd::serve {

// Serves one stream.
class JsonLines {
 public:
  explicit JsonLines(bool quote_int64)
      : quote_int64_(quote_int64), events_(tracectl::MakeJsonFormatter(quote_int64)) {}

  // A batch has one line for each event, and a heartbeat none. Valid until the next call.
  std::string_view Of(const client::Message& message);

 private:
  const bool quote_int64_;
  const std::unique_ptr<tracectl::EventFormatter> events_;
  tracectl::TextBuffer lines_;
};

}  // namespace tracerd::serve

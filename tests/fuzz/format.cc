// Input: a tracepoint's format file, and a record. The `print fmt` is libtraceevent's to parse, and
// is left out.

#include "lib/tracefs/tracepoint.h"
#include "tests/fuzz/delivery.h"

namespace tracerd::fuzz {

std::vector<const google::protobuf::Message*> PartTypes() { return {nullptr, nullptr}; }

bool Run(const Parts& parts) {
  const absl::StatusOr<tracefs::Format> format = tracefs::ParseFormat(parts[0]);
  if (!format.ok()) return false;
  const event::Fields fields = tracefs::TracepointFields(*format);
  tracefs::TracepointDecoder decoder(*format);
  for (const tracefs::FormatField& field : format->fields) decoder.DirectField(field.name);
  const std::vector<char> record(parts[1].begin(), parts[1].end());  // with no slack after it
  if (!decoder.Decode({record.data(), record.size()})) return false;
  Deliver(fields, decoder.cells());
  return true;
}

}  // namespace tracerd::fuzz

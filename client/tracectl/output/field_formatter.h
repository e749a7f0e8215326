// An event's fields by themselves, as `trace` writes them, for verbs that lay out their own lines.

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "client/tracectl/output/text_buffer.h"
#include "tracerd/client/event.h"

namespace tracerd::tracectl {

struct FieldTexts {
  std::string values;  // `a=1, b=2`, or the members of a JSON object
  // The members of JSON's keys of these names.
  std::string missing;
  std::string truncated;
  std::string raw;
};

// Serves one stream.
class FieldFormatter {
 public:
  virtual ~FieldFormatter() = default;
  // Comes before the batch's events.
  virtual void Prepare(const client::Batch& batch) = 0;
  // All fields but the one at `skipped`, if there is one.
  virtual FieldTexts Format(const client::Event& event, size_t skipped) = 0;
};

std::unique_ptr<FieldFormatter> MakeTextFieldFormatter();
std::unique_ptr<FieldFormatter> MakeJsonFieldFormatter(bool quote_int64);

// "250ns", "1.250ms" or "3.000s".
std::string FormatDuration(uint64_t ns);

}  // namespace tracerd::tracectl

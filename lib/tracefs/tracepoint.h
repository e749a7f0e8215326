// From the raw record of a static tracepoint to its values, by way of its format file.

#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "lib/event/cell.h"
#include "lib/event/schema.h"
#include "lib/tracefs/format.h"

namespace tracerd::tracefs {

// One field, which is also one leaf, for each field of the format.
event::Fields TracepointFields(const Format& format);

// Adds what the format's `print fmt` says about showing those fields: hexadecimal, kernel symbols,
// and the names of flags and values.
void AddDisplayHints(const Format& format, event::Fields& fields);

// Decodes the records of one tracepoint. Belongs to one thread.
class TracepointDecoder {
 public:
  explicit TracepointDecoder(const Format& format);

  // Returns false if the record does not fit the format. Does not allocate.
  bool Decode(std::string_view record);

  // The values of the last record.
  std::span<event::Cell> cells() { return cells_; }

  // The kernel's field of this name, if a kernel filter sees the same integer in it as we do.
  const FormatField* DirectField(std::string_view name) const;

 private:
  struct Slot {
    FormatField field;
    v1::Kind kind;
    uint32_t value_size;  // of a scalar or of an array's element
    bool user_copy;       // of what a system call's argument points to, which the kernel may cut
    size_t length_slot;   // the argument that gives the full length of such bytes, or 0
  };

  bool DecodeSequence(const Slot& slot, std::string_view record, event::Cell& cell) const;

  std::vector<Slot> slots_;
  std::vector<event::Cell> cells_;
  size_t fixed_size_ = 0;
};

}  // namespace tracerd::tracefs

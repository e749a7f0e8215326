#include "lib/perf/record.h"

namespace tracerd::perf {

std::optional<TaskChange> ParseTaskChange(const Record& record) {
  ByteCursor cursor(record.body);
  const auto change = cursor.Read<TaskChange>();
  if (!cursor.ok()) return std::nullopt;
  return change;
}

std::optional<TaskText> ParseTaskText(const Record& record) {
  ByteCursor cursor(record.body);
  TaskText result;
  result.pid = cursor.Read<uint32_t>();
  result.tid = cursor.Read<uint32_t>();
  if (record.type == PERF_RECORD_MMAP) cursor.Take(3 * sizeof(uint64_t));  // address, size, offset
  result.text = cursor.TakeCString();
  if (!cursor.ok()) return std::nullopt;
  return result;
}

}  // namespace tracerd::perf

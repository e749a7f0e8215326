// The records that the events of attributes.h write.

#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "lib/base/bytes.h"

namespace tracerd::perf {

// What every record has. The ids are those of the thread that was running.
struct Record {
  uint32_t type = 0;  // a PERF_RECORD_ constant
  uint16_t misc = 0;
  uint16_t size = 0;
  uint64_t event_id = 0;
  uint64_t time_ns = 0;
  uint32_t pid = 0;
  uint32_t tid = 0;
  // What lies between header and trailer. For a sample it is the raw data, and has a meaning only
  // if the event has SamplerAttributes().
  std::string_view body;
  std::string_view rest;  // of a sample, all that follows its time; see sample.h
};

// Parses the record at the start of `bytes`. Returns false if no whole record is there.
inline bool ParseRecord(std::string_view bytes, Record& record) {
  constexpr size_t kHeaderBytes = sizeof(perf_event_header);
  constexpr size_t kTrailerBytes = 24;  // pid and tid, time, id
  constexpr size_t kRawOffset = 44;     // header, id, pid and tid, time, period, raw size

  if (bytes.size() < kHeaderBytes + kTrailerBytes) return false;
  const char* data = bytes.data();
  const auto header = Load<perf_event_header>(data);
  if (header.size < kHeaderBytes + kTrailerBytes || header.size > bytes.size()) return false;
  record.type = header.type;
  record.misc = header.misc;
  record.size = header.size;

  const char* task = nullptr;
  if (header.type == PERF_RECORD_SAMPLE) {
    record.event_id = Load<uint64_t>(data + kHeaderBytes);
    record.rest = {data + kHeaderBytes + kTrailerBytes, data + header.size};
    record.body = record.rest.substr(0, 0);
    if (header.size >= kRawOffset) {
      const auto raw_size = Load<uint32_t>(data + kRawOffset - sizeof(uint32_t));
      if (raw_size <= header.size - kRawOffset) record.body = {data + kRawOffset, raw_size};
    }
    task = data + kHeaderBytes + sizeof(uint64_t);
  } else {
    task = data + header.size - kTrailerBytes;
    record.event_id = Load<uint64_t>(task + 16);
    record.body = {data + kHeaderBytes, task};
  }
  record.pid = Load<uint32_t>(task);
  record.tid = Load<uint32_t>(task + 4);
  record.time_ns = Load<uint64_t>(task + 8);
  return true;
}

// The body of PERF_RECORD_FORK and PERF_RECORD_EXIT.
struct TaskChange {
  uint32_t pid = 0;
  uint32_t parent_pid = 0;
  uint32_t tid = 0;
  uint32_t parent_tid = 0;
};

// The body of PERF_RECORD_COMM, with a thread's name, and of PERF_RECORD_MMAP, with a file's.
struct TaskText {
  uint32_t pid = 0;
  uint32_t tid = 0;
  std::string_view text;
};

std::optional<TaskChange> ParseTaskChange(const Record& record);
std::optional<TaskText> ParseTaskText(const Record& record);

inline bool IsExec(const Record& record) {
  return record.type == PERF_RECORD_COMM && (record.misc & PERF_RECORD_MISC_COMM_EXEC) != 0;
}

}  // namespace tracerd::perf

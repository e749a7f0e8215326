// The kernel's end of a ring, for what a kernel cannot be made to do on demand.

#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "lib/perf/ring.h"

namespace tracerd::pipeline {

class FakeRing {
 public:
  explicit FakeRing(size_t size, uint64_t start = 0) : data_(size) {
    header_.data_head = header_.data_tail = start;
  }

  perf::RingCursor cursor() { return {&header_, data_}; }

  // Returns false, like the kernel, if there is no room.
  bool Write(std::string_view bytes) {
    if (header_.data_head - header_.data_tail + bytes.size() >= data_.size()) return false;
    for (const char byte : bytes) data_[header_.data_head++ % data_.size()] = byte;
    return true;
  }

  // The record has `id` as its event id.
  bool WriteSample(uint64_t id, uint64_t time_ns, std::string raw = "") {
    raw.resize((raw.size() + 11) / 8 * 8 - 4);
    std::string record;
    const auto put = [&](auto value) {
      record.append(reinterpret_cast<const char*>(&value), sizeof value);
    };
    put(perf_event_header{PERF_RECORD_SAMPLE, 0, static_cast<uint16_t>(44 + raw.size())});
    for (const uint64_t word : {id, uint64_t{7} << 32 | 6, time_ns, uint64_t{1}}) put(word);
    put(static_cast<uint32_t>(raw.size()));
    return Write(record + raw);
  }

 private:
  perf_event_mmap_page header_{};
  std::vector<char> data_;
};

}  // namespace tracerd::pipeline

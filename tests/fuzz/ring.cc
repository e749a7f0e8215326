// Input: what the kernel writes to two rings, each of which wraps around.

#include "daemon/pipeline/merger.h"
#include "lib/tracefs/tracepoint.h"
#include "tests/fuzz/delivery.h"
#include "tests/unit/pipeline/fake_ring.h"

namespace tracerd::fuzz {
namespace {

constexpr size_t kRingBytes = 4096;

constexpr char kFormat[] = R"(ID: 1
    field:int __syscall_nr; offset:8; size:4; signed:1;
    field:char name[4]; offset:12; size:4; signed:1;
    field:__data_loc char[] path; offset:16; size:4; signed:1;
    field:__rel_loc u16[] ids; offset:20; size:4; signed:0;
    field:char tail[]; offset:24; size:0; signed:1;)";

bool Read(const perf::Record& record) {
  static const tracefs::Format format = tracefs::ParseFormat(kFormat).value();
  static const event::Fields fields = tracefs::TracepointFields(format);
  if (record.type == PERF_RECORD_FORK || record.type == PERF_RECORD_EXIT) {
    return perf::ParseTaskChange(record).has_value();
  }
  if (record.type != PERF_RECORD_SAMPLE) return perf::ParseTaskText(record).has_value();
  const std::vector<char> raw(record.body.begin(), record.body.end());  // with no slack after it
  tracefs::TracepointDecoder decoder(format);
  if (!decoder.Decode({raw.data(), raw.size()})) return false;
  Deliver(fields, decoder.cells());
  return true;
}

}  // namespace

std::vector<const google::protobuf::Message*> PartTypes() { return {nullptr, nullptr}; }

bool Run(const Parts& parts) {
  pipeline::Merger merger;
  size_t records = 0;
  size_t understood = 0;
  // The second round finds records of the first still waiting.
  for (const size_t limit : {size_t{2}, SIZE_MAX}) {
    for (uint32_t cpu = 0; cpu < parts.size(); ++cpu) {
      pipeline::FakeRing ring(kRingBytes, kRingBytes - 40 - cpu * 16);
      ring.Write(parts[cpu]);
      perf::RingCursor cursor = ring.cursor();
      merger.AddCpu(cpu);
      merger.Drain(cpu, cursor);
      Require(cursor.Available() == 0, "the ring is empty");
    }
    merger.Peek(0, UINT64_MAX, [](const perf::Record& record) { perf::ParseTaskText(record); });
    uint64_t last_ns = 0;
    merger.Emit(UINT64_MAX, limit, [&](pipeline::Merger::Ref ref) {
      perf::Record record;
      Require(perf::ParseRecord(ref.bytes, record), "what is handed on is a record");
      Require(std::exchange(last_ns, record.time_ns) <= record.time_ns, "records come in order");
      ++records;
      understood += Read(record) ? 1 : 0;
    });
  }
  Require(!merger.HasNarrowRecords(), "every record is handed on");
  return records > 0 && understood == records;
}

}  // namespace tracerd::fuzz

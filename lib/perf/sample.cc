#include "lib/perf/sample.h"

#include <asm/perf_regs.h>

#include <bit>

#include "lib/base/bytes.h"

namespace tracerd::perf {
namespace {

constexpr size_t kWordBytes = sizeof(uint64_t);

std::string_view TakeRegisters(ByteCursor& cursor, uint64_t mask, uint64_t& abi) {
  abi = cursor.Read<uint64_t>();
  return abi == PERF_SAMPLE_REGS_ABI_NONE ? "" : cursor.Take(std::popcount(mask) * kWordBytes);
}

}  // namespace

std::optional<uint64_t> Sample::Ip() const {
  for (size_t at = 0; at < callchain.size(); at += kWordBytes) {
    const auto word = Load<uint64_t>(callchain.data() + at);
    if (word < PERF_CONTEXT_MAX) return word;
  }
  return user_ip != 0 ? std::optional(user_ip) : std::nullopt;
}

std::optional<Sample> ParseSample(const Record& record, const SampleLayout& layout) {
  const auto has = [&](uint64_t part) { return (layout.sample_type & part) != 0; };
  ByteCursor cursor(record.rest);
  Sample sample;
  if (has(PERF_SAMPLE_ADDR)) sample.address = cursor.Read<uint64_t>();
  if (has(PERF_SAMPLE_PERIOD)) sample.period = cursor.Read<uint64_t>();
  if (has(PERF_SAMPLE_CALLCHAIN)) {
    const auto words = cursor.Read<uint64_t>();
    if (words > record.rest.size()) return std::nullopt;
    sample.callchain = cursor.Take(words * kWordBytes);
  }
  if (has(PERF_SAMPLE_RAW)) sample.raw = cursor.Take(cursor.Read<uint32_t>());
  if (has(PERF_SAMPLE_REGS_USER)) {
    sample.user_registers = TakeRegisters(cursor, layout.user_registers, sample.user_abi);
    constexpr uint64_t kIpBit = uint64_t{1} << PERF_REG_X86_IP;
    if ((layout.user_registers & kIpBit) != 0 && !sample.user_registers.empty()) {
      const size_t before = std::popcount(layout.user_registers & (kIpBit - 1));
      sample.user_ip = Load<uint64_t>(sample.user_registers.data() + before * kWordBytes);
    }
  }
  if (const uint64_t room = has(PERF_SAMPLE_STACK_USER) ? cursor.Read<uint64_t>() : 0; room != 0) {
    const std::string_view stack = cursor.Take(room);
    sample.user_stack = stack.substr(0, cursor.Read<uint64_t>());
    sample.user_stack_is_full = sample.user_stack.size() == room;
  }
  if (uint64_t abi = 0; has(PERF_SAMPLE_REGS_INTR)) {
    sample.interrupt_registers = TakeRegisters(cursor, layout.interrupt_registers, abi);
  }
  if (!cursor.ok()) return std::nullopt;
  return sample;
}

}  // namespace tracerd::perf

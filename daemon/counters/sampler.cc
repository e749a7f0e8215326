#include "daemon/counters/sampler.h"

#include <asm/perf_regs.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "lib/base/bytes.h"
#include "lib/base/fd.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/counters/trial.h"
#include "lib/perf/attributes.h"

namespace tracerd::counters {
namespace {

// The kernel would lengthen a shorter one without saying so.
constexpr uint64_t kLeastClockPeriodNs = 10'000;

// In the order of their bits, which is that of a sample.
constexpr std::pair<int, const char*> kRegisters[] = {
    {PERF_REG_X86_AX, "ax"},       {PERF_REG_X86_BX, "bx"},   {PERF_REG_X86_CX, "cx"},
    {PERF_REG_X86_DX, "dx"},       {PERF_REG_X86_SI, "si"},   {PERF_REG_X86_DI, "di"},
    {PERF_REG_X86_BP, "bp"},       {PERF_REG_X86_SP, "sp"},   {PERF_REG_X86_IP, "ip"},
    {PERF_REG_X86_FLAGS, "flags"}, {PERF_REG_X86_R8, "r8"},   {PERF_REG_X86_R9, "r9"},
    {PERF_REG_X86_R10, "r10"},     {PERF_REG_X86_R11, "r11"}, {PERF_REG_X86_R12, "r12"},
    {PERF_REG_X86_R13, "r13"},     {PERF_REG_X86_R14, "r14"}, {PERF_REG_X86_R15, "r15"},
};

bool IsFault(const Counter& counter) {
  return counter.IsSoftware(PERF_COUNT_SW_PAGE_FAULTS) ||
         counter.IsSoftware(PERF_COUNT_SW_PAGE_FAULTS_MIN) ||
         counter.IsSoftware(PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

bool HasAddress(const Counter& counter) {
  return counter.attributes.type == PERF_TYPE_BREAKPOINT || IsFault(counter);
}

v1::Type& AddField(event::Fields& fields, const char* name, v1::Kind kind) {
  v1::Field& field = *fields.Add();
  field.set_name(name);
  field.mutable_type()->set_kind(kind);
  if (event::IsScalar(kind)) field.mutable_type()->set_size(sizeof(uint64_t));
  return *field.mutable_type();
}

// The kernel lowers this by itself when samples take too long.
uint64_t MaxFrequencyHz() {
  const std::string text = ReadFile("/proc/sys/kernel/perf_event_max_sample_rate").value_or("");
  return ParseInteger<uint64_t>(Trim(text)).value_or(UINT64_MAX);
}

absl::Status SetRate(const v1::Sampling& sampling, Counter& counter) {
  const auto bad = [](std::string_view message) { return InvalidArgument("BAD_RATE", message); };
  perf_event_attr& attributes = counter.attributes;
  const bool frequent = counter.IsClock() || counter.InHardware();
  if (sampling.has_frequency_hz() || (frequent && !sampling.has_period())) {
    const uint64_t most = MaxFrequencyHz();
    attributes.freq = 1;
    attributes.sample_freq =
        sampling.has_frequency_hz() ? sampling.frequency_hz() : std::min(kDefaultFrequencyHz, most);
    attributes.sample_type |= PERF_SAMPLE_PERIOD;
    if (attributes.sample_freq != 0 && attributes.sample_freq <= most) return absl::OkStatus();
    return bad(
        fmt::format("the frequency must be from 1 to {} Hz\n  the limit is the setting "
                    "kernel.perf_event_max_sample_rate",
                    most));
  }
  // With the period in its samples, a software event would write one for each occurrence.
  attributes.sample_period = sampling.has_period() ? sampling.period() : 1;
  if (attributes.sample_period == 0 || attributes.sample_period > INT64_MAX) {
    return bad("the period must be from 1 to 2^63 - 1");
  }
  if (!counter.IsClock() || attributes.sample_period >= kLeastClockPeriodNs) {
    return absl::OkStatus();
  }
  return bad(fmt::format("the period of {} is in nanoseconds, and must be at least {}",
                         Quoted(counter.name), kLeastClockPeriodNs));
}

}  // namespace

bool IsSchedulerEvent(const Counter& counter) {
  return counter.IsSoftware(PERF_COUNT_SW_CONTEXT_SWITCHES) ||
         counter.IsSoftware(PERF_COUNT_SW_CPU_MIGRATIONS) ||
         counter.IsSoftware(PERF_COUNT_SW_CGROUP_SWITCHES);
}

event::Fields FieldsOf(const Counter& counter, bool registers) {
  event::Fields fields;
  AddField(fields, "ip", v1::KIND_POINTER);
  v1::Type& period = AddField(fields, "period", v1::KIND_UINT);
  if (counter.IsClock()) period.set_display(v1::DISPLAY_DURATION);
  if (HasAddress(counter)) AddField(fields, "address", v1::KIND_POINTER);
  if (registers) {
    event::Fields& members = *AddField(fields, "regs", v1::KIND_STRUCT).mutable_members();
    for (const auto& [bit, name] : kRegisters) {
      AddField(members, name, v1::KIND_UINT).set_display(v1::DISPLAY_HEX);
    }
  }
  if (IsFault(counter)) {
    AddField(fields, "mapped_file", v1::KIND_STRING);
    AddField(fields, "mapped_offset", v1::KIND_UINT).set_display(v1::DISPLAY_HEX);
  }
  return fields;
}

absl::StatusOr<std::shared_ptr<const Sampler>> Sampler::Create(Counter counter,
                                                               const v1::Sampling& sampling,
                                                               std::optional<Variable> variable) {
  perf_event_attr& attributes = counter.attributes;
  perf::ShareRing(attributes);
  RETURN_IF_ERROR(SetRate(sampling, counter));
  // For the instruction's address; see sample.h. An interrupt can come after user code has entered
  // the kernel, and must not show where.
  attributes.sample_type |= PERF_SAMPLE_CALLCHAIN;
  attributes.sample_max_stack = 1;
  attributes.exclude_callchain_kernel = attributes.exclude_kernel;
  if (HasAddress(counter)) attributes.sample_type |= PERF_SAMPLE_ADDR;
  if (sampling.registers()) {
    attributes.sample_type |= PERF_SAMPLE_REGS_INTR;
    for (const auto& [bit, name] : kRegisters) attributes.sample_regs_intr |= uint64_t{1} << bit;
  }
  // The address means nothing in another program.
  attributes.remove_on_exec = variable ? 1 : 0;
  if (!variable) counter.not_supported = Try(counter);
  if (!counter.not_supported.empty()) return NotSupported(counter);
  return std::make_shared<const Sampler>(std::move(counter), variable);
}

Sampler::Sampler(Counter counter, std::optional<Variable> variable)
    : counter_(std::move(counter)),
      variable_(variable),
      fields_(FieldsOf(counter_, has_registers())),
      cell_count_(event::Flatten(fields_).size()) {
  const Variable place = variable_.value_or(Variable());
  key_ = fmt::format("{} {} {} ", counter_.name, place.inode, place.distance);
  key_.append(reinterpret_cast<const char*>(&counter_.attributes), sizeof counter_.attributes);
}

capture::EventRequest Sampler::Request() const {
  // A thread's CPUs come one after another, so its mappings are read once.
  auto fit = [this, known_tid = 0, address = std::optional<uint64_t>()](
                 int tid, uint32_t cpu, perf_event_attr& attributes) mutable {
    if (!variable_) return counter_.FitToCpu(cpu, attributes);
    if (std::exchange(known_tid, tid) != tid) address = AddressIn(tid, *variable_);
    attributes.bp_addr += address.value_or(0);
    return address.has_value();
  };
  return {.attributes = counter_.attributes, .fit = std::move(fit)};
}

void Sampler::Decode(const perf::Record& record, const perf::Sample& sample,
                     std::span<event::Cell> cells) const {
  constexpr event::Cell kMissing{.status = v1::MISSING_REASON_UNSUPPORTED};
  const perf_event_attr& attributes = counter_.attributes;
  auto cell = cells.begin();
  const std::optional<uint64_t> ip = sample.Ip();
  *cell++ = ip ? event::Cell{*ip} : kMissing;
  *cell++ = {attributes.freq != 0 ? sample.period : attributes.sample_period};
  if ((attributes.sample_type & PERF_SAMPLE_ADDR) != 0) *cell++ = {sample.address};
  if (IsFault(counter_)) std::ranges::fill(cells.last(2), kMissing);
  if (!has_registers()) return;

  const bool in_user = (record.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
  const bool shown =
      !sample.interrupt_registers.empty() && (in_user || attributes.exclude_kernel == 0);
  // The scheduler makes up a set of registers, of which only two are real.
  const bool made_up = IsSchedulerEvent(counter_);
  ByteCursor words(sample.interrupt_registers);
  for (const auto& [bit, name] : kRegisters) {
    const auto word = words.Read<uint64_t>();
    const bool real = !made_up || bit == PERF_REG_X86_IP || bit == PERF_REG_X86_SP;
    *cell++ = shown && real ? event::Cell{word} : kMissing;
  }
}

}  // namespace tracerd::counters

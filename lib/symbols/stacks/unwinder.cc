#include "lib/symbols/stacks/unwinder.h"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "lib/event/stack_table.h"

namespace tracerd::symbols {
namespace {

using internal::StackSample;

constexpr int kMappingWords = 4;
constexpr uint64_t kFirstKernelAddress = uint64_t{1} << 63;

// Where a frame is in its code.
struct Point {
  uint64_t address = 0;
  bool after_call = false;  // so the instruction that counts is the one before
  uint32_t probed_line = 0;

  uint64_t instruction() const { return address - (after_call ? 1 : 0); }
};

// A point, as far as one question needs it.
struct Place {
  std::vector<uint32_t> frames;  // in the table
  const FrameRule* rule = nullptr;
  v1::StackCut without_rule = v1::STACK_CUT_NO_FILE;
  bool is_tracing = false;  // a kernel function that only delivers a tracepoint
};

class Unwinder {
 public:
  Unwinder(const internal::StackQuestion& question, CodeLibrary& library)
      : question_(question), library_(library) {}

  v1::StackTable Run() && {
    for (const StackSample& sample : question_.samples()) {
      frames_.clear();
      const v1::StackCut cut = table_.full() ? v1::STACK_CUT_DROPPED : Unwind(sample);
      table_.AddEvent(table_.AddStack(frames_, cut));
    }
    return std::move(table_).Finish();
  }

 private:
  static constexpr uint32_t kKernelSpace = UINT32_MAX;

  v1::StackCut Unwind(const StackSample& sample) {
    const auto known_cut = static_cast<v1::StackCut>(sample.cut());
    const bool returned = sample.returned_from() != 0;
    if (returned) {
      const bool kernel = sample.returned_from() >= kFirstKernelAddress;
      const Point function{.address = sample.returned_from(), .probed_line = sample.probed_line()};
      frames_.push_back(PlaceOf(kernel ? kKernelSpace : sample.space(), function).frames.back());
    }
    for (int i = 0; i < sample.kernel_size(); ++i) {
      if (sample.leaf_only() && !frames_.empty()) break;
      const Place& place = PlaceOf(kKernelSpace, {sample.kernel(i), i > 0 || returned});
      if (place.is_tracing && frames_.empty() && i + 1 < sample.kernel_size()) continue;
      if (!Push(place)) return v1::STACK_CUT_DEPTH;
    }
    // User frames would seem to be the callers of a kernel part that is cut.
    const bool ended = sample.leaf_only() || known_cut != v1::STACK_CUT_UNSPECIFIED;
    if (sample.registers().empty() || (ended && !frames_.empty())) return known_cut;

    const bool in_user_code = sample.kernel().empty();
    const Point point{*sample.registers().rbegin(), returned && in_user_code,
                      returned ? 0 : sample.probed_line()};
    const Place& place = PlaceOf(sample.space(), point);
    if (!Push(place)) return v1::STACK_CUT_DEPTH;
    if (ended) return known_cut;
    Registers registers{};
    if (static_cast<size_t>(sample.registers_size()) != registers.size()) {
      return v1::STACK_CUT_NO_UNWIND_DATA;
    }
    std::ranges::copy(sample.registers(), registers.begin());
    return UnwindCallers(sample, &place, registers);
  }

  v1::StackCut UnwindCallers(const StackSample& sample, const Place* place, Registers& registers) {
    bytes_.clear();
    for (const uint32_t piece : sample.memory())
      bytes_ += question_.pieces(static_cast<int>(piece));
    const StackMemory memory{registers[kStackPointer], bytes_};
    while (place->rule != nullptr) {
      const bool guessed = place->rule == &by_frame_pointer_;
      const Step step = place->rule->Apply(memory, registers);
      if (step == Step::kOutermost) return v1::STACK_CUT_UNSPECIFIED;
      if (step == Step::kBeyondCopy) return v1::STACK_CUT_SIZE;
      uint64_t& address = registers[kInstructionPointer];
      if (step == Step::kUnknowable || (address == 0 && guessed)) {
        return v1::STACK_CUT_NO_UNWIND_DATA;
      }
      if (address == 0) return v1::STACK_CUT_UNSPECIFIED;
      const bool after_call = !place->rule->is_signal_frame();
      // A word that is no address of code is the program's data, and is not shown.
      if (MappingOf(sample.space(), address - (after_call ? 1 : 0)).empty()) {
        address = HijackedFrom(sample, registers[kStackPointer] - sizeof(uint64_t));
        if (address == 0) return v1::STACK_CUT_NO_UNWIND_DATA;
      }
      place = &PlaceOf(sample.space(), {address, after_call});
      if (!Push(*place)) return v1::STACK_CUT_DEPTH;
    }
    return place->without_rule;
  }

  // The latest return address of that slot which is not itself a uretprobe's trampoline, or zero.
  uint64_t HijackedFrom(const StackSample& sample, uint64_t slot) const {
    for (int i = sample.hijacked_size() - 2; i >= 0; i -= 2) {
      const uint64_t address = sample.hijacked(i + 1);
      if (sample.hijacked(i) == slot && !MappingOf(sample.space(), address - 1).empty()) {
        return address;
      }
    }
    return 0;
  }

  bool Push(const Place& place) {
    const size_t count = std::min(place.frames.size(), event::kMaxStackFrames - frames_.size());
    frames_.insert(frames_.end(), place.frames.data(), place.frames.data() + count);
    return count == place.frames.size();
  }

  // Its four numbers, or none.
  std::span<const uint64_t> MappingOf(uint32_t space, uint64_t address) const {
    const auto& words = question_.spaces(static_cast<int>(space)).mappings();
    for (int low = 0, high = words.size() / kMappingWords; low < high;) {
      const int middle = (low + high) / 2;
      const std::span<const uint64_t> mapping(&words[middle * kMappingWords], kMappingWords);
      if (address >= mapping[0] && address < mapping[1]) return mapping;
      if (address < mapping[0]) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return {};
  }

  const Place& PlaceOf(uint32_t space, Point point) {
    const auto [entry, is_new] =
        places_.try_emplace({space, point.address, point.after_call, point.probed_line});
    if (!is_new) return entry->second;
    return entry->second = space == kKernelSpace ? InKernel(point) : InProcess(space, point);
  }

  Place InKernel(Point point) {
    const KernelSpot& spot = library_.Kernel().At(point.instruction());
    v1::PackedFrame frame;
    frame.set_address(point.address);
    frame.set_module(table_.AddName(spot.module));
    frame.set_kernel(true);
    const std::string& name = spot.frames.back().function;
    return {.frames = AddFrames(frame, spot.frames),
            .is_tracing = name.starts_with("perf_trace_") || name.starts_with("__traceiter_")};
  }

  Place InProcess(uint32_t space, Point point) {
    v1::PackedFrame frame;
    frame.set_address(point.address);
    const std::span<const uint64_t> mapping = MappingOf(space, point.instruction());
    if (mapping.empty()) return {.frames = {table_.AddFrame(frame)}};

    const internal::MappedFile& mapped = question_.files(static_cast<int>(mapping[3]));
    const uint64_t offset = point.address - mapping[0] + mapping[2];
    if (CodeFile* file = mapped.path() == "[vdso]" ? library_.Vdso() : library_.File(mapped.id())) {
      const Spot& spot = file->At(offset - (point.after_call ? 1 : 0), point.probed_line);
      frame.set_module(table_.AddName(mapped.path()));
      frame.set_build_id(table_.AddName(file->build_id()));
      frame.set_offset(offset);
      return {AddFrames(frame, spot.frames), spot.rule ? &*spot.rule : nullptr,
              v1::STACK_CUT_NO_UNWIND_DATA};
    }
    const uint64_t jit_map = question_.spaces(static_cast<int>(space)).jit_map();
    const std::string_view name = library_.Jit(jit_map).At(point.instruction());
    const bool compiled = !name.empty() || mapped.path().empty();
    frame.set_function(table_.AddName(name));
    frame.set_module(table_.AddName(compiled ? "[jit]" : mapped.path()));
    frame.set_offset(compiled ? 0 : offset);
    return {{table_.AddFrame(frame)}, compiled ? &by_frame_pointer_ : nullptr};
  }

  std::vector<uint32_t> AddFrames(v1::PackedFrame& frame, std::span<const SourceFrame> sources) {
    std::vector<uint32_t> indexes;
    for (const SourceFrame& source : sources.last(std::min(sources.size(), kMaxInlined))) {
      frame.set_function(table_.AddName(source.function));
      frame.set_file(table_.AddName(source.file));
      frame.set_line(source.line);
      frame.set_inlined(&source != &sources.back());
      indexes.push_back(table_.AddFrame(frame));
    }
    return indexes;
  }

  static constexpr size_t kMaxInlined = 128;

  const internal::StackQuestion& question_;
  CodeLibrary& library_;
  const FrameRule by_frame_pointer_ = FrameRule::ByFramePointer();
  event::StackTableBuilder table_;
  absl::node_hash_map<std::tuple<uint32_t, uint64_t, bool, uint32_t>, Place> places_;

  // Of the stack at hand.
  std::vector<uint32_t> frames_;
  std::string bytes_;
};

}  // namespace

v1::StackTable UnwindStacks(const internal::StackQuestion& question, CodeLibrary& library) {
  v1::StackTable table = Unwinder(question, library).Run();
  library.EndQuestion();
  return table;
}

}  // namespace tracerd::symbols

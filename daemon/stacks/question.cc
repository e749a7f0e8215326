#include "daemon/stacks/question.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::stacks {
namespace {

size_t KernelDepthLimit() {
  constexpr size_t kUsual = 127;
  static const size_t limit =
      ParseInteger<size_t>(Trim(ReadFile("/proc/sys/kernel/perf_event_max_stack").value_or("")), 10)
          .value_or(kUsual);
  return limit;
}

uint32_t ProbedLine(const Capture& capture) {
  const uint64_t address =
      capture.returned_from != 0 ? capture.returned_from : capture.raw->user_ip.value_or(0);
  const Mapping* mapping = capture.lines != nullptr ? capture.space->Find(address) : nullptr;
  if (mapping == nullptr) return 0;
  const auto site = capture.lines->find(address - mapping->start + mapping->offset);
  return site != capture.lines->end() ? site->second : 0;
}

class QuestionMaker {
 public:
  explicit QuestionMaker(FileFinder& finder) : finder_(finder) {
    work_.question.add_files();  // for anonymous memory
  }

  void Add(const Capture& capture) {
    const RawStack& raw = *capture.raw;
    internal::StackSample& sample = *work_.question.add_samples();
    sample.set_space(SpaceIndex(*capture.space));
    sample.set_leaf_only(capture.leaf_only);
    sample.set_cut(capture.cut);
    if (capture.with_kernel) {
      sample.mutable_kernel()->Add(raw.kernel.begin(), raw.kernel.end());
      const bool whole = !capture.leaf_only && capture.cut == v1::STACK_CUT_UNSPECIFIED;
      if (whole && raw.kernel.size() >= KernelDepthLimit()) sample.set_cut(v1::STACK_CUT_DEPTH);
    }
    if (raw.registers && !capture.leaf_only) {
      sample.mutable_registers()->Add(raw.registers->begin(), raw.registers->end());
      sample.mutable_memory()->Reserve(static_cast<int>(raw.memory.size()));
      for (const Piece& piece : raw.memory) sample.add_memory(PieceIndex(*piece));
      sample.mutable_hijacked()->Add(capture.hijacked.begin(), capture.hijacked.end());
    } else if (raw.user_ip) {
      sample.add_registers(*raw.user_ip);
    }
    sample.set_returned_from(capture.returned_from);
    sample.set_probed_line(ProbedLine(capture));
  }

  resolver::StackWork Finish() && { return std::move(work_); }

 private:
  uint64_t Offer(const HeldFile& file) {
    if (file == nullptr) return 0;
    work_.files[file->id] = file;
    return file->id;
  }

  uint32_t PieceIndex(const std::string& piece) {
    const auto [entry, is_new] = pieces_.try_emplace(&piece, work_.question.pieces_size());
    if (is_new) work_.question.add_pieces(piece);
    return entry->second;
  }

  uint64_t FileIndex(MappedFile* file) {
    if (file == nullptr) return 0;
    const uint64_t id = Offer(file->Hold(finder_));
    const auto [entry, is_new] =
        files_.try_emplace({id, file->path()}, work_.question.files_size());
    if (is_new) {
      internal::MappedFile& added = *work_.question.add_files();
      added.set_id(id);
      added.set_path(file->path());
    }
    return entry->second;
  }

  uint32_t SpaceIndex(const AddressSpace& space) {
    const auto [entry, is_new] = spaces_.try_emplace(&space, work_.question.spaces_size());
    if (!is_new) return entry->second;
    Mappings mappings;
    std::shared_ptr<JitMap> jit = space.jit;
    if (space.before != nullptr) {
      space.before->Read(finder_.viewer());
      if (const Mappings* older = space.before->mappings()) mappings = *older;
      if (jit == nullptr) jit = space.before->jit();
    }
    for (const Mapping& mapping : space.since.all()) mappings.Add(mapping);
    internal::AddressSpace& added = *work_.question.add_spaces();
    for (const Mapping& mapping : mappings.all()) {
      if (!mapping.is_code) continue;
      for (const uint64_t word :
           {mapping.start, mapping.end, mapping.offset, FileIndex(mapping.file.get())}) {
        added.add_mappings(word);
      }
    }
    if (jit != nullptr) added.set_jit_map(Offer(jit->Hold(finder_)));
    return entry->second;
  }

  FileFinder& finder_;
  resolver::StackWork work_;
  absl::flat_hash_map<const AddressSpace*, uint32_t> spaces_;
  absl::flat_hash_map<const std::string*, uint32_t> pieces_;
  absl::flat_hash_map<std::pair<uint64_t, std::string_view>, uint64_t> files_;
};

}  // namespace

resolver::StackWork MakeQuestion(std::span<const Capture> captures, FileFinder& finder) {
  QuestionMaker maker(finder);
  for (const Capture& capture : captures) maker.Add(capture);
  return std::move(maker).Finish();
}

}  // namespace tracerd::stacks

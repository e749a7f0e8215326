#include "lib/symbols/stacks/code_library.h"

#include <utility>

#include "lib/base/clock.h"

namespace tracerd::symbols {
namespace {

// A file that is mapped here keeps its file system busy.
constexpr uint64_t kUnusedNs = 60 * kNsPerSecond;
constexpr size_t kMaxFiles = 1024;
constexpr size_t kMaxSpots = size_t{2} << 20;

}  // namespace

CodeLibrary::CodeLibrary(Host& host, Opener open)
    : host_(host), open_(std::move(open)), question_ns_(MonotonicNs()) {}

CodeFile* CodeLibrary::File(uint64_t id) {
  if (id == 0) return nullptr;
  Entry& entry = entries_[id];
  if (std::exchange(entry.used_ns, question_ns_) == 0) {
    const absl::StatusOr<OpenedFile> file = open_(id);
    if (file.ok()) entry.file = CodeFile::Read(host_, *file);
    entry.refused = !file.ok();
  }
  return entry.file.get();
}

CodeFile* CodeLibrary::Vdso() {
  if (!vdso_) vdso_ = CodeFile::OwnVdso(host_);
  return vdso_->get();
}

const JitNames& CodeLibrary::Jit(uint64_t id) {
  Entry& entry = entries_[id];
  if (std::exchange(entry.used_ns, question_ns_) != question_ns_ && id != 0) {
    if (const absl::StatusOr<OpenedFile> file = open_(id); file.ok()) {
      entry.jit.Update(file->fd.get());
    }
  }
  return entry.jit;
}

KernelCode& CodeLibrary::Kernel() {
  if (!kernel_) kernel_.emplace(host_);
  return *kernel_;
}

void CodeLibrary::EndQuestion() {
  if (kernel_) kernel_->EndQuestion();
  const uint64_t ended_ns = std::exchange(question_ns_, MonotonicNs());
  size_t spots = 0;
  for (const auto& [id, entry] : entries_) {
    spots += entry.jit.size() + (entry.file != nullptr ? entry.file->spot_count() : 0);
  }
  if (spots > kMaxSpots) entries_.clear();
  const uint64_t kept_ns = entries_.size() > kMaxFiles ? 0 : kUnusedNs;
  absl::erase_if(entries_, [&](const auto& one) {
    return one.second.refused || one.second.used_ns + kept_ns < ended_ns;
  });
}

}  // namespace tracerd::symbols

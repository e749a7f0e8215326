#include "daemon/stacks/namer.h"

#include <chrono>

#include "daemon/stacks/question.h"

namespace tracerd::stacks {

// What cannot be posted is left to the first stack that needs it.

void Namer::Secure(const std::shared_ptr<MappedFile>& file) {
  finding_.Post([self = shared_from_this(), weak = std::weak_ptr(file)] {
    if (const auto wanted = weak.lock()) wanted->Hold(self->finder_);
  });
}

void Namer::Secure(const std::shared_ptr<JitMap>& jit) {
  finding_.Post([self = shared_from_this(), weak = std::weak_ptr(jit)] {
    if (const auto wanted = weak.lock()) wanted->Hold(self->finder_);
  });
}

void Namer::Secure(const std::shared_ptr<Snapshot>& snapshot) {
  finding_.Post([self = shared_from_this(), weak = std::weak_ptr(snapshot)] {
    const auto wanted = weak.lock();
    if (wanted == nullptr) return;
    wanted->Read(self->viewer());
    const Mappings* mappings = wanted->mappings();
    if (mappings == nullptr) return;
    for (const Mapping& mapping : mappings->all()) {
      if (mapping.is_code && mapping.file != nullptr) mapping.file->Hold(self->finder_);
    }
    if (const auto jit = wanted->jit()) jit->Hold(self->finder_);
  });
}

void Namer::Name(const std::shared_ptr<PendingBatch>& batch, std::vector<Capture> captures,
                 std::shared_ptr<void> ticket) {
  const bool posted = naming_.Post([self = shared_from_this(), weak = std::weak_ptr(batch),
                                    stacks = std::move(captures), held = std::move(ticket)] {
    const auto wanted = weak.lock();
    if (wanted == nullptr || wanted->finished()) return;
    if (stacks.empty()) return wanted->Finish(v1::StackTable());
    wanted->Finish(self->unwinder_.Unwind(MakeQuestion(stacks, self->finder_)));
  });
  if (!posted) batch->Finish(LimitExceeded("too many batches were waiting for their names"));
}

void Namer::Shutdown() {
  constexpr std::chrono::seconds kPatience{1};
  unwinder_.Shutdown();
  naming_.WaitUntilIdle(kPatience);
  finding_.WaitUntilIdle(kPatience);
}

}  // namespace tracerd::stacks

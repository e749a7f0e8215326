#include "daemon/resolver/unwinder.h"

#include <spdlog/spdlog.h>

#include "daemon/resolver/broker.h"
#include "daemon/resolver/supervisor.h"
#include "lib/base/text.h"
#include "lib/event/stack_table.h"

namespace tracerd::resolver {
namespace {

constexpr int kAttempts = 4;
constexpr size_t kMaxHarmful = 4096;

absl::StatusOr<v1::StackTable> Checked(v1::StackTable table, size_t samples) {
  bool sound = event::IsSound(table, samples) && table.ByteSizeLong() <= event::kMaxTableBytes &&
               static_cast<size_t>(table.stacks_size()) <= samples;
  for (size_t i = 0; sound && i < samples; ++i) {
    sound = event::StackIndexOf(table, i) != event::kNoStack;
  }
  if (!sound) return absl::InternalError("the symbol worker returned damaged stacks");
  return table;
}

}  // namespace

Unwinder::Unwinder(std::optional<kernel::Credentials> viewer)
    : rights_{.confined = std::move(viewer)},
      supervisor_(std::make_unique<Supervisor>("", nullptr)) {}

Unwinder::~Unwinder() = default;

uint32_t Unwinder::worker_pid() const { return supervisor_->worker_pid(); }

void Unwinder::Shutdown() { supervisor_->Shutdown(); }

absl::StatusOr<v1::StackTable> Unwinder::Unwind(StackWork work) {
  Parcel asked;
  internal::Question& question = *asked.message.mutable_question();
  question.set_kind(internal::Question::KIND_STACKS);
  question.mutable_stacks()->Swap(&work.question);
  for (int attempt = 1;; ++attempt) {
    std::erase_if(work.files, [&](const auto& file) { return harmful_.contains(file.first); });
    Broker broker(rights_);
    broker.OfferMapped(work.files);
    absl::StatusOr<Parcel> parcel = supervisor_->Ask(asked, broker);
    if (parcel.ok()) {
      return Checked(std::move(*parcel->message.mutable_answer()->mutable_stacks()),
                     question.stacks().samples_size());
    }
    // A fresh worker opens each file as it comes to it, so the last is most likely to blame.
    const HeldFile* suspect = broker.last_mapped();
    if (suspect == nullptr || attempt == kAttempts || absl::IsUnavailable(parcel.status())) {
      return parcel.status();
    }
    spdlog::warn("frames in {} will have no names, as the symbol worker cannot read it",
                 Quoted(suspect->path));
    if (harmful_.size() >= kMaxHarmful) harmful_.clear();
    harmful_.insert(suspect->id);
  }
}

}  // namespace tracerd::resolver

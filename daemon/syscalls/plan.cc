#include "daemon/syscalls/plan.h"

#include <memory>
#include <optional>
#include <utility>

#include "daemon/syscalls/tracker.h"

namespace tracerd::syscalls {
namespace {

// The copier's records. They come from events of whole CPUs, unlike the source's own.
class CopySink final : public pipeline::Sink {
 public:
  CopySink(capture::EventSet events, std::optional<Tracker>& tracker)
      : Sink(std::move(events)), tracker_(tracker) {}

  void OnRecord(const perf::Record& record, pipeline::Origin origin,
                tracefs::ProbeHit* /*decoded*/) override {
    tracker_->OnCopierRecord(record, origin);
  }

  // A call whose copy was lost says that its path is missing.
  void OnGrowth(std::span<const pipeline::Growth> /*growth*/, uint64_t /*until_ns*/) override {}

 private:
  std::optional<Tracker>& tracker_;
};

class CallAssembler final : public pipeline::Assembler {
 public:
  explicit CallAssembler(Channels channels) : channels_(std::move(channels)) {}

  absl::StatusOr<capture::Target> Open(const capture::Target& target,
                                       std::span<capture::EventRequest> requests,
                                       capture::Rings& rings) override {
    const capture::Target& observed = audience_.emplace(target).observed();
    inspector_.emplace(target.viewer);
    capture::EventRequest output;
    for (size_t i = 0; i < channels_.all.size(); ++i) {
      if (channels_.all[i].role == Channel::Role::kExit) {
        output.attributes = Copier::OutputAttributes(requests[i].attributes);
      }
      // Forks and exits, with ids as we see them.
      if (channels_.all[i].role == Channel::Role::kNewTask) requests[i].attributes.task = 1;
    }
    if (!channels_.has_bpf) return observed;
    ASSIGN_OR_RETURN(capture::EventSet outputs,
                     capture::EventSet::Open(std::span(&output, 1), {}, rings));
    sink_.emplace(std::move(outputs), tracker_);
    ASSIGN_OR_RETURN(copier_, Copier::Attach(observed, channels_.paths_by_bpf, sink_->events()));
    if (observed.per_task()) copier_->Cover(audience_->ListProcesses());
    return observed;
  }

  void Start(pipeline::Engine& engine, Owner& owner) override {
    tracker_.emplace(owner, *audience_, *inspector_, copier_.get());
    if (sink_) engine.Add(*sink_);
  }

  void Prime() override {
    const std::vector<uint32_t> pids = audience_->ListProcesses();
    // Some may have been born while their parents were being covered.
    if (copier_ != nullptr && audience_->observed().per_task()) copier_->Cover(pids);
    inspector_->Prime(pids);
  }

  void OnRecord(const perf::Record& record, pipeline::Origin origin) override {
    tracker_->OnRecord(record, origin, channels_.all[origin.request]);
  }

  void OnLoss(uint64_t until_ns) override { tracker_->OnLoss(until_ns); }

  void Stop(pipeline::Engine& engine) override {
    if (sink_) engine.Remove(*sink_);
  }

 private:
  Channels channels_;
  std::optional<Audience> audience_;
  std::optional<Inspector> inspector_;
  std::optional<CopySink> sink_;
  std::unique_ptr<Copier> copier_;
  std::optional<Tracker> tracker_;
};

}  // namespace

absl::StatusOr<Plan> MakePlan(kernel::Kernel& kernel) {
  ASSIGN_OR_RETURN(Channels channels, ChooseChannels(kernel));
  Plan plan;
  for (const Channel& channel : channels.all) {
    const bool is_exit = channel.role == Channel::Role::kExit;
    plan.source.channels.push_back(
        {.event_id = channel.event_id,
         .role = is_exit ? internal::SITE_ROLE_RETURN : internal::SITE_ROLE_ENTRY,
         .usage = std::vector<pipeline::Usage>(2)});
  }
  if (channels.getname != nullptr) plan.kprobe = channels.getname->name();
  plan.source.definitions = std::move(channels.getname);
  plan.source.assembler = std::make_unique<CallAssembler>(std::move(channels));
  return plan;
}

}  // namespace tracerd::syscalls

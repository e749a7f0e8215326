#include "daemon/subscriptions/source_pool.h"

namespace tracerd::subscriptions {

using pipeline::MappingWatch;
using pipeline::Source;
using pipeline::Watch;

absl::StatusOr<std::shared_ptr<Watch>> SourcePool::WatchFor(const capture::Target& target,
                                                            pipeline::Details details) {
  const capture::Target coverage = Watch::Coverage(target);
  const bool track_uid = details.uid || !target.uids.empty();
  const WatchKey key(coverage, details, track_uid, GenerationOf(coverage));
  if (const auto found = watches_.find(key); found != watches_.end()) return found->second.lock();

  ASSIGN_OR_RETURN(std::unique_ptr<Watch> fresh,
                   Watch::Start(coverage, details, track_uid, kernel_, rings_, engine_));
  const std::shared_ptr<Watch> watch(fresh.release(), [this, key](Watch* unused) {
    watches_.erase(key);
    engine_.RunSoon([&] { engine_.Remove(*unused); });
    kernel_.reaper.Release(std::shared_ptr<Watch>(unused));
  });
  watches_[key] = watch;
  return watch;
}

SourcePool::~SourcePool() {
  for (const auto& [viewer, namer] : namers_) namer->Shutdown();
}

std::shared_ptr<stacks::Namer> SourcePool::NamerFor(
    const std::optional<kernel::Credentials>& viewer) {
  constexpr size_t kMostIdle = 8;
  if (namers_.size() >= kMostIdle && !namers_.contains(viewer)) {
    std::erase_if(namers_, [](const auto& one) { return one.second.use_count() == 1; });
  }
  std::shared_ptr<stacks::Namer>& namer = namers_[viewer];
  if (namer == nullptr) namer = std::make_shared<stacks::Namer>(viewer);
  return namer;
}

absl::StatusOr<std::shared_ptr<MappingWatch>> SourcePool::MappingsFor(const capture::Target& target,
                                                                      bool with_data) {
  const capture::Target coverage = Watch::Coverage(target);
  const MappingsKey key(coverage, with_data, GenerationOf(coverage));
  if (const auto found = mappings_.find(key); found != mappings_.end()) return found->second.lock();

  ASSIGN_OR_RETURN(
      std::unique_ptr<MappingWatch> fresh,
      MappingWatch::Start(coverage, with_data, NamerFor(target.viewer), rings_, engine_));
  const std::shared_ptr<MappingWatch> watch(fresh.release(), [this, key](MappingWatch* unused) {
    mappings_.erase(key);
    engine_.RunSoon([&] { engine_.Remove(*unused); });
    kernel_.reaper.Release(std::shared_ptr<MappingWatch>(unused));
  });
  mappings_[key] = watch;
  return watch;
}

absl::StatusOr<std::shared_ptr<Source>> SourcePool::SourceFor(
    pipeline::SourcePlan plan, const capture::Target& target, const std::shared_ptr<Watch>& watch,
    std::shared_ptr<MappingWatch> mappings) {
  Channels channels;
  for (const pipeline::Channel& channel : plan.channels) {
    channels.emplace_back(channel.event_id,
                          channel.sampler ? channel.sampler->key() : channel.kernel_filter);
  }
  const SourceKey key(std::move(channels), target, watch.get(), GenerationOf(target),
                      mappings.get(),
                      plan.stack_plan ? plan.stack_plan->options : stacks::Options());
  if (const auto found = sources_.find(key); found != sources_.end()) return found->second.lock();

  capture::Target whole = target;
  if (target.per_task() && target.children && target.threads.empty() && !target.start_at_exec) {
    engine_.RunSoon([&] { whole.descendants = watch->LiveProcesses(); });
  }
  if (plan.stack_plan) {
    plan.stack_tap = std::make_unique<pipeline::StackTap>(*plan.stack_plan, *mappings);
    RETURN_IF_ERROR(plan.stack_tap->Open(whole, kernel_, rings_));
  }
  ASSIGN_OR_RETURN(std::unique_ptr<Source> fresh,
                   Source::Open(std::move(plan), whole, *watch, own_, kernel_.features, rings_));
  engine_.RunSoon([&] { fresh->Start(engine_); });
  fresh->Prime();
  const std::shared_ptr<Source> source(fresh.release(),
                                       [this, key, held = watch, mappings](Source* unused) mutable {
                                         sources_.erase(key);
                                         engine_.RunSoon([&] { unused->Stop(engine_); });
                                         kernel_.reaper.Release(std::shared_ptr<Source>(unused));
                                         held = nullptr;
                                         mappings = nullptr;
                                       });
  sources_[key] = source;
  return source;
}

std::shared_ptr<const kernel::SymbolTable> SourcePool::KernelSymbols() {
  auto symbols = symbols_.lock();
  if (symbols == nullptr) {
    symbols = std::make_shared<kernel::SymbolTable>(ReadFile("/proc/kallsyms").value_or(""));
    symbols_ = symbols;
  }
  return symbols;
}

}  // namespace tracerd::subscriptions

#include "daemon/subscriptions/source_pool.h"

namespace tracerd::subscriptions {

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

absl::StatusOr<std::shared_ptr<Source>> SourcePool::SourceFor(pipeline::SourcePlan plan,
                                                              const capture::Target& target,
                                                              const std::shared_ptr<Watch>& watch) {
  Channels channels;
  for (const pipeline::Channel& channel : plan.channels) {
    channels.emplace_back(channel.event_id,
                          channel.sampler ? channel.sampler->key() : channel.kernel_filter);
  }
  const SourceKey key(std::move(channels), target, watch.get(), GenerationOf(target));
  if (const auto found = sources_.find(key); found != sources_.end()) return found->second.lock();

  capture::Target whole = target;
  if (target.per_task() && target.children && target.threads.empty() && !target.start_at_exec) {
    engine_.RunSoon([&] { whole.descendants = watch->LiveProcesses(); });
  }
  ASSIGN_OR_RETURN(std::unique_ptr<Source> fresh,
                   Source::Open(std::move(plan), whole, *watch, own_, kernel_.features, rings_));
  engine_.RunSoon([&] { fresh->Start(engine_); });
  fresh->Prime();
  const std::shared_ptr<Source> source(fresh.release(),
                                       [this, key, held = watch](Source* unused) mutable {
                                         sources_.erase(key);
                                         engine_.RunSoon([&] { unused->Stop(engine_); });
                                         kernel_.reaper.Release(std::shared_ptr<Source>(unused));
                                         held = nullptr;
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

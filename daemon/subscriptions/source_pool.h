// Lets all who observe the same thing in the same way share one set of perf events.

#pragma once

#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "daemon/pipeline/engine.h"
#include "daemon/pipeline/source.h"

namespace tracerd::subscriptions {

// Guarded by the registry's lock, which must also be held to drop what it gives out. That is in the
// engine until its last user drops it, and is then closed by the reaper.
class SourcePool {
 public:
  SourcePool(kernel::Kernel& kernel, uint64_t ring_bytes)
      : kernel_(kernel), rings_(ring_bytes), engine_(rings_) {}
  ~SourcePool();

  pipeline::Engine& engine() { return engine_; }
  kernel::Kernel& kernel() { return kernel_; }
  uint64_t ring_bytes() const { return rings_.ring_bytes(); }

  // Belongs to the engine's thread.
  pipeline::OwnProcesses& own_processes() { return own_; }

  void OnCpuOnline() { ++cpu_generation_; }

  // Perf events that were opened in one generation see nothing of the CPUs of a later one. A task's
  // events wait for their CPU to come back.
  uint64_t GenerationOf(const capture::Target& target) const {
    return target.per_task() ? 0 : cpu_generation_;
  }

  absl::StatusOr<std::shared_ptr<pipeline::Watch>> WatchFor(const capture::Target& target,
                                                            pipeline::Details details);

  absl::StatusOr<std::shared_ptr<pipeline::MappingWatch>> MappingsFor(const capture::Target& target,
                                                                      bool with_data);

  // `plan` is dropped if a source with the same events, kernel filters and stacks is open.
  // `mappings` is null unless it has stacks.
  absl::StatusOr<std::shared_ptr<pipeline::Source>> SourceFor(
      pipeline::SourcePlan plan, const capture::Target& target,
      const std::shared_ptr<pipeline::Watch>& watch,
      std::shared_ptr<pipeline::MappingWatch> mappings);

  std::shared_ptr<stacks::Namer> NamerFor(const std::optional<kernel::Credentials>& viewer);

  // Read anew once nobody uses it, which brings in modules that were loaded since.
  std::shared_ptr<const kernel::SymbolTable> KernelSymbols();

 private:
  using WatchKey = std::tuple<capture::Target, pipeline::Details, bool, uint64_t>;
  using Channels = std::vector<std::pair<uint32_t, std::string>>;
  using SourceKey = std::tuple<Channels, capture::Target, const pipeline::Watch*, uint64_t,
                               const pipeline::MappingWatch*, stacks::Options>;
  using MappingsKey = std::tuple<capture::Target, bool, uint64_t>;

  kernel::Kernel& kernel_;
  capture::Rings rings_;
  pipeline::OwnProcesses own_;
  pipeline::Engine engine_;
  uint64_t cpu_generation_ = 0;
  std::map<WatchKey, std::weak_ptr<pipeline::Watch>> watches_;
  std::map<SourceKey, std::weak_ptr<pipeline::Source>> sources_;
  std::weak_ptr<const kernel::SymbolTable> symbols_;
  std::map<MappingsKey, std::weak_ptr<pipeline::MappingWatch>> mappings_;
  // They outlast their streams, so that the next finds a worker that has read the libraries.
  std::map<std::optional<kernel::Credentials>, std::shared_ptr<stacks::Namer>> namers_;
};

}  // namespace tracerd::subscriptions

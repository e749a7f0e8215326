// Makes one event of the records of several tracefs events, in place of a source's decoders.

#pragma once

#include <cstdint>
#include <span>

#include "daemon/capture/event_set.h"
#include "daemon/pipeline/engine.h"
#include "lib/event/cell.h"

namespace tracerd::pipeline {

// Belongs to one source, and its methods are called in this order.
class Assembler {
 public:
  // The source, as its assembler sees it.
  class Owner {
   public:
    virtual ~Owner() = default;

    // Whether an event at this record would be in the target, as far as the source can tell.
    virtual bool Wants(const perf::Record& record, uint32_t cpu) const = 0;
    virtual void Emit(const perf::Record& record, Origin origin,
                      std::span<const event::Cell> cells) = 0;
  };

  virtual ~Assembler() = default;

  // `requests` has one for each channel, and may be changed. Gives whom they have to observe.
  virtual absl::StatusOr<capture::Target> Open(const capture::Target& target,
                                               std::span<capture::EventRequest> requests,
                                               capture::Rings& rings) = 0;

  // On the engine's thread.
  virtual void Start(Engine& engine, Owner& owner) = 0;

  // On the opener's thread, while records are coming: learns what was there before them.
  virtual void Prime() = 0;

  // These are on the engine's thread again. `origin.request` is the channel.
  virtual void OnRecord(const perf::Record& record, Origin origin) = 0;
  // Records may be lost from now until `until_ns`.
  virtual void OnLoss(uint64_t until_ns) = 0;
  virtual void Stop(Engine& engine) = 0;
};

}  // namespace tracerd::pipeline

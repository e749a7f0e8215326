// Puts each system call together from its records, in time order, and hands it on as one event that
// needs no other to be understood.

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "daemon/pipeline/assembler.h"
#include "daemon/syscalls/audience.h"
#include "daemon/syscalls/channels.h"
#include "daemon/syscalls/copier.h"
#include "daemon/syscalls/inspector.h"
#include "daemon/syscalls/row.h"
#include "daemon/syscalls/tasks.h"

namespace tracerd::syscalls {

// Belongs to the engine's thread.
class Tracker {
 public:
  // `copier` may be null. All must outlast the tracker.
  Tracker(pipeline::Assembler::Owner& owner, Audience& audience, Inspector& inspector,
          const Copier* copier)
      : owner_(owner), audience_(audience), inspector_(inspector), copier_(copier) {}

  // A sample of this channel, or a fork or an exit.
  void OnRecord(const perf::Record& record, pipeline::Origin origin, Channel& channel);
  void OnCopierRecord(const perf::Record& record, pipeline::Origin origin);
  void OnLoss(uint64_t until_ns);

 private:
  void Arrive(const perf::Record& record, pipeline::Origin origin);
  void Learn(const Finding& finding);
  void OnSample(Thread& thread, Channel& channel);
  void OnEntry(Thread& thread, int64_t number, std::string_view arguments);
  void OnExit(Thread& thread, int64_t number, int64_t result);
  void OnUntrustedExit(int64_t number, int64_t result);
  void OnExec(std::string_view path);
  void OnTaskChange();
  void OnMemory(Thread& thread, const CopiedMemory& memory);

  void Begin(Thread& thread, int64_t number);
  void NoteDescriptors(Thread& thread);
  void AskIfDue(const Thread& thread, int fd, Slot& slot);
  void AskAboutUnknown(Thread& thread);
  bool AwaitsCopy(const Call& call) const;
  bool IsShown(const Thread& thread) const;
  void Finish(Thread& thread);

  pipeline::Assembler::Owner& owner_;
  Audience& audience_;
  Inspector& inspector_;
  const Copier* copier_;
  Tasks tasks_;
  Row row_;
  absl::flat_hash_set<uint32_t> narrow_;               // the processes that run 32-bit programs
  absl::flat_hash_map<uint32_t, uint32_t> executing_;  // by process, a thread other than its first

  // Of the record that is being handled.
  const perf::Record* record_ = nullptr;
  pipeline::Origin origin_;
};

}  // namespace tracerd::syscalls

// Waits for locks, added up by lock, caller or stack.

#pragma once

#include <cstdint>
#include <string>
#include <tuple>

#include "client/tracectl/lock/callers.h"
#include "client/tracectl/lock/lock.h"
#include "client/tracectl/ranking/groups.h"
#include "client/tracectl/ranking/host_names.h"
#include "client/tracectl/ranking/waits.h"

namespace tracerd::tracectl {

// One wait. Its stack and caller are kept ones, and may be null.
struct LockWait {
  uint32_t host = 0;
  LockSpace space{};
  uint32_t pid = 0;  // whose address it is; 0 in the kernel
  uint64_t address = 0;
  std::string_view kind;
  const client::Frame* caller = nullptr;
  const client::Stack* stack = nullptr;
  Instant began;
  uint32_t tid = 0;
  std::string comm;
};

class Contention {
 public:
  struct Entry {
    LockWait worst;
    Waits waits;
    uint64_t unfinished = 0;
    bool other = false;
  };

  static absl::StatusOr<Ranking<Entry>> RankingFor(const LockSettings& settings);

  Contention(const LockSettings& settings, Ranking<Entry> ranking);

  // `unfinished` says that the trace ended first.
  void Add(const LockWait& wait, Instant ended, bool unfinished);

  std::string Format(bool json, const HostNames& hosts) const;

  bool full() const { return entries_.full(); }

 private:
  // Host, space, kind; pid and address; the caller's function and line, or its module and offset;
  // the stack.
  using Key = std::tuple<uint32_t, LockSpace, std::string_view, uint32_t, uint64_t,
                         std::string_view, uint64_t, const client::Stack*>;

  bool By(LockKey key) const;
  Label LabelOf(const Entry& entry, const HostNames& hosts) const;
  std::string Total(bool json) const;

  const LockSettings& settings_;
  const Ranking<Entry> ranking_;
  Groups<Key, Entry> entries_;
  Entry total_;
  uint64_t conditions_left_out_ = 0;
};

}  // namespace tracerd::tracectl

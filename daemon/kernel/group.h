// The daemon's own group of probe definitions in tracefs.
//
// Definitions are global and outlive their author, so each daemon holds a lock for its group: one
// byte of `dynamic_events`, at the offset that the group's name spells. Tracefs has one superblock
// for the whole machine, so a daemon in any container sees the lock, and the kernel drops it when
// its holder dies. A group whose lock is free is abandoned.

#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "daemon/kernel/tracefs.h"

namespace tracerd::kernel {

class Group;

enum class ProbeKind { kEntry, kUserReturn, kKernelReturn };

// One probe event. It is deleted with this object, which must outlive the perf events on it.
class Definition {
 public:
  Definition(Group& group, std::string name) : group_(group), name_(std::move(name)) {}
  Definition(const Definition&) = delete;
  Definition& operator=(const Definition&) = delete;
  ~Definition();

  const std::string& name() const { return name_; }
  const tracefs::Format& format() const { return format_; }

 private:
  friend class Group;

  Group& group_;
  std::string name_;
  tracefs::Format format_;
};

// Thread-safe.
class Group {
 public:
  // Takes a new group, and deletes the abandoned ones.
  static absl::StatusOr<std::unique_ptr<Group>> Claim(const Tracefs& tracefs);

  // Whether this is the name of some daemon's group.
  static bool IsGroupName(std::string_view name);

  Group(const Tracefs& tracefs, UniqueFd definitions, uint64_t id);
  ~Group();

  const std::string& name() const { return name_; }

  // Each of `sites` is "PLACE ARGUMENT...". Defines all of them as one event, or none.
  absl::StatusOr<std::unique_ptr<Definition>> Define(ProbeKind kind,
                                                     std::span<const std::string> sites);

  // Those of `places` at which the kernel takes no such probe, as found by trying each.
  std::set<std::string> RefusedAmong(ProbeKind kind, const std::set<std::string>& places);

 private:
  friend class Definition;

  std::string NewEventName();
  absl::Status Write(const std::string& command);
  void Delete(const std::string& event);
  void DeleteBusyOnes();
  void DeleteGroups(bool own);

  const Tracefs& tracefs_;
  const UniqueFd definitions_;
  const uint64_t id_;
  const std::string name_;
  std::atomic<uint64_t> events_defined_ = 0;
  std::mutex write_mutex_;  // concurrent definitions race in older kernels' error log

  std::mutex busy_mutex_;  // for the rest
  std::condition_variable busy_changed_;
  std::vector<std::string> busy_;  // events that could not be deleted yet
  bool stopping_ = false;
  std::thread deleter_;  // started for the first of them
};

}  // namespace tracerd::kernel

// The probes that were added or declared, by name.
//
// Its lock guards all control state: probes, their families and builds, and the subscriptions above
// them. The way of an event never takes it, and it is not held while a spec is resolved or a file
// is written.

#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "daemon/probes/follower.h"
#include "daemon/probes/probe.h"
#include "daemon/state/state_dir.h"
#include "tracerd/v1/status.pb.h"

namespace tracerd::probes {

// A dry run, which needs no privilege.
absl::StatusOr<v1::AddProbesResponse> Preview(const v1::AddProbesRequest& request,
                                              const resolver::Rights& rights,
                                              resolver::Resolver& resolver);

// A probe in a configuration file.
struct Declaration {
  std::string spec;
  v1::Scope scope;
  std::string origin;  // "FILE:LINE"
};

// Which failures to resolve leave a probe waiting, and are no error.
enum class Patience { kNone, kForMissingFile, kForAnything };

class Registry {
 public:
  // Without `state`, nothing can persist.
  Registry(resolver::Resolver& resolver, kernel::Kernel& kernel, const state::StateDir* state);
  ~Registry();

  std::mutex& mutex() { return mutex_; }
  resolver::Resolver& resolver() { return resolver_; }

  // These are called without the lock.

  // Takes up the persistent probes, which are resolved in the background.
  absl::Status Restore();

  absl::StatusOr<v1::AddProbesResponse> Add(const v1::AddProbesRequest& request,
                                            const Caller& caller);
  v1::ListProbesResponse List(const v1::ListProbesRequest& request, const Caller& caller);
  absl::StatusOr<v1::RemoveProbesResponse> Remove(const v1::RemoveProbesRequest& request,
                                                  const Caller& caller);

  // The probes of a configuration. Nothing changes until they are given to Declare().
  absl::StatusOr<Probes> Prepare(const std::vector<Declaration>& declarations, Patience patience);

  // Makes these the configured probes, and leaves alone those that have not changed.
  absl::Status Declare(const Probes& probes, v1::ReloadResponse& report);

  // Probes that follow their file for as long as the caller holds them, and that nobody else sees.
  absl::StatusOr<Probes> Define(const std::string& spec, const v1::Scope& scope,
                                const Caller& caller, Patience patience = Patience::kNone);

  // Brings the probes up to date with their files.
  void Refresh(const Probes& probes);

  // Puts the probes of each waiting glob that now resolves in its place.
  void RefreshPlaceholders();

  // Those that the caller sees. A glob reaches into another's space only if it has a '/'.
  Probes Match(const std::string& glob, const Caller& caller);
  std::vector<std::string> Names(const Caller& caller);

  size_t CountOwned(const std::string& owner);

  // These are called with it.

  // Has the family follow its file for as long as the caller holds it.
  void Track(const std::shared_ptr<Family>& family) { follower_.Track(family); }

  // The observer is called, with the lock, after any probe was changed or removed.
  void SetObserver(std::function<void()> observer) { observer_ = std::move(observer); }

  // Says that the set of probes being streamed has changed.
  void OnUseChanged() const { follower_.Wake(); }

 private:
  // What each name is to become. Null removes it.
  using Edit = std::map<std::string, std::shared_ptr<Probe>>;

  absl::StatusOr<Probes> DefineForRequest(const v1::AddProbesRequest& request,
                                          const Caller& caller);
  Probes Configured(const Declaration& declaration);
  absl::StatusOr<v1::Change> PlanAddition(const std::shared_ptr<Probe>& probe, bool replace,
                                          const Caller& caller, Edit& edit) const;
  absl::Status Commit(const Edit& edit, std::unique_lock<std::mutex>& lock, bool must_save = true);
  void Tidy();
  void KeepTidy();
  void Notify();

  resolver::Resolver& resolver_;
  kernel::Kernel& kernel_;
  const state::StateDir* const state_;
  std::mutex edit_mutex_;  // held from planning an edit to its end; taken before the lock
  std::mutex mutex_;
  std::function<void()> observer_;
  std::map<std::string, std::shared_ptr<Probe>> probes_;
  std::condition_variable changed_;
  bool stopping_ = false;
  Follower follower_;
  std::thread tidier_;
};

}  // namespace tracerd::probes

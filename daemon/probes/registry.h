// The probes that were added, by name.
//
// Its lock guards all control state: probes, their families and builds, and the subscriptions above
// them. The way of an event never takes it, and it is not held while a spec is resolved.

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "daemon/probes/follower.h"
#include "daemon/probes/probe.h"

namespace tracerd::probes {

inline constexpr size_t kMaxProbes = 20'000;

using Probes = std::vector<std::shared_ptr<Probe>>;

// A dry run, which needs no privilege.
absl::StatusOr<v1::AddProbesResponse> Preview(const v1::AddProbesRequest& request,
                                              resolver::Resolver& resolver);

class Registry {
 public:
  Registry(resolver::Resolver& resolver, kernel::Kernel& kernel);

  std::mutex& mutex() { return mutex_; }

  // These are called without the lock.

  absl::StatusOr<v1::AddProbesResponse> Add(const v1::AddProbesRequest& request,
                                            const std::string& creator);
  v1::ListProbesResponse List(const v1::ListProbesRequest& request);
  absl::StatusOr<v1::RemoveProbesResponse> Remove(const v1::RemoveProbesRequest& request);

  // Probes that follow their file for as long as the caller holds them, and that nobody else sees.
  absl::StatusOr<Probes> Define(const std::string& spec, const v1::Scope& scope,
                                const std::string& creator);

  // Brings the probes up to date with their files.
  void Refresh(const Probes& probes);

  Probes Match(const std::string& glob);
  std::vector<std::string> Names();

  // These are called with it.

  // The observer is called, with the lock, after any probe was changed or removed.
  void SetObserver(std::function<void()> observer) { observer_ = std::move(observer); }

  // Says that the set of probes being streamed has changed.
  void OnUseChanged() const { follower_.Wake(); }

 private:
  absl::StatusOr<v1::Change> ChangeFor(const Probe& probe, bool replace) const;
  void Notify() const;

  resolver::Resolver& resolver_;
  kernel::Kernel& kernel_;
  std::mutex mutex_;
  std::function<void()> observer_;
  std::map<std::string, std::shared_ptr<Probe>> probes_;
  Follower follower_;
};

}  // namespace tracerd::probes

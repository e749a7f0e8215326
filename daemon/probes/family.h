// A spec, followed through the versions of its file. It makes one probe, or with a glob several.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/probes/build.h"
#include "daemon/resolver/resolver.h"
#include "lib/spec/probe.h"

namespace tracerd::probes {

// Beyond this many replaced versions that processes still run, the oldest is no longer traced.
inline constexpr size_t kMaxOldBuilds = 32;

// What a family's name stands for at one moment.
struct Version {
  kernel::FileStamp file;
  std::string module_build_id;

  bool operator==(const Version&) const = default;
};

// Guarded by the registry's lock, but for what is constant.
class Family {
 public:
  // Takes long, so it is called without the lock.
  static absl::StatusOr<std::shared_ptr<Family>> Create(const std::string& spec,
                                                        const v1::Scope& scope,
                                                        const resolver::Rights& rights,
                                                        resolver::Resolver& resolver,
                                                        kernel::Kernel& kernel);

  // One that has no build yet, and gets it once it is tracked. Fails only for a bad spec. `root` is
  // where an absolute `scope.file` is looked up, or null for our own.
  static absl::StatusOr<std::shared_ptr<Family>> CreateWaiting(const std::string& spec,
                                                               v1::Scope scope,
                                                               const resolver::Rights& rights,
                                                               std::shared_ptr<UniqueFd> root = {});

  Family(std::string spec, const spec::Probe& parsed, v1::Scope scope, resolver::Rights rights,
         resolver::FileName name);

  const std::string& spec() const { return spec_; }
  const std::string& canonical_spec() const { return canonical_spec_; }
  const resolver::Rights& rights() const { return rights_; }
  const v1::Scope& scope() const { return scope_; }
  const resolver::FileName& name() const { return name_; }

  // A scope that leads to the same file without naming a process.
  v1::Scope LastingScope() const;

  // Whether it has never had a build.
  bool waiting() const { return waiting_; }

  // Says that it could have been hit from this time on, though it has no build.
  void MissedSince(int64_t wall_ns) { changed_wall_ns_ = wall_ns; }
  bool single() const { return single_; }
  bool IsSameAs(const Family& other) const;

  // Null from a change of the file until the spec resolves again.
  const std::shared_ptr<Build>& current() const { return current_; }

  // The current build, and those that were replaced but may still be running.
  std::vector<std::shared_ptr<Build>> Builds() const;

  // When the last build stopped being the current one, by the wall clock.
  int64_t changed_wall_ns() const { return changed_wall_ns_; }

  // Why there is no current build, or "" while that is not known.
  const std::string& problem() const { return problem_; }

  // Whether the problem has outlasted the moments in which an installer has the file half done.
  bool problem_lasts() const { return problem_lasts_; }

  // The builds that were given up over kMaxOldBuilds.
  uint64_t abandoned_builds() const { return abandoned_builds_; }

  // Looks at the file, and retires or drops what no longer fits. Returns whether anything changed.
  bool Inspect();

  // The version in which to resolve again, if there is one that has not been tried.
  std::optional<Version> Untried() const;

  struct Found {
    std::shared_ptr<Build> build;
    resolver::FileName name;
  };

  // Takes long, so it is called without the lock, by one thread at a time. That thread gives the
  // result to Conclude().
  absl::StatusOr<Found> ResolveAgain(resolver::Resolver& resolver, kernel::Kernel& kernel) const;
  void Conclude(const Version& tried, absl::StatusOr<Found> result);

  // The replaced builds of which it is time to ask again whether anything runs them.
  std::vector<std::shared_ptr<Build>> TakeDueBuilds();
  bool HasDueBuilds() const;
  void Forget(const Build& build);

  // How many flows stream it.
  int users = 0;

 private:
  struct OldBuild {
    std::shared_ptr<Build> build;
    uint64_t retired_ns = 0;
    uint64_t due_ns = 0;
  };

  UniqueFd LookUpFile() const;
  Version ReadVersion() const;
  bool InspectCurrent(const Version& now);

  const std::string spec_;
  const std::string canonical_spec_;
  const v1::Scope scope_;
  const resolver::Rights rights_;
  const bool single_;

  resolver::FileName name_;  // these two change only with the first build
  std::string module_;
  bool waiting_ = true;
  std::shared_ptr<Build> current_;
  std::vector<OldBuild> old_;
  uint64_t abandoned_builds_ = 0;
  int64_t inspected_wall_ns_;
  int64_t changed_wall_ns_ = 0;
  Version seen_;
  uint64_t seen_since_ns_ = 0;
  std::optional<Version> tried_;
  uint64_t retry_ns_ = 0;
  uint64_t problem_since_ns_ = 0;
  std::string problem_;
  bool problem_lasts_ = false;
};

}  // namespace tracerd::probes

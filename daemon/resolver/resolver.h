// The daemon's side of the symbol worker: finds and opens files, has the unprivileged worker read
// them, and checks what it returns.

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/resolver/rights.h"
#include "lib/base/fd.h"
#include "lib/base/status.h"
#include "tracerd/internal/resolved.pb.h"
#include "tracerd/v1/source.pb.h"

namespace tracerd::internal {
class Global;
}

namespace tracerd::resolver {

struct ResolverOptions {
  // Whether a plan may use the kernel's unbounded `string` type on user memory.
  bool unbounded_strings = false;
  // Whether a uretprobe is known to be harmless to a process under a seccomp filter.
  bool uretprobes_pass_seccomp = false;
  // A folder that the daemon may create and fill with indexes and downloads. Empty for none.
  std::string cache_dir;
};

// A program or library, by the name under which it may later be replaced.
struct FileName {
  std::shared_ptr<UniqueFd> root;  // the root directory of its mount namespace, or null for ours
  std::string path;                // absolute within that root; symbolic links are not resolved
};

struct Resolution {
  // One, or one for each function that an unnamed glob matched. Their names differ.
  std::vector<internal::ResolvedProbe> probes;
  // The spec in a standard spelling, so that two ways of writing it compare equal.
  std::string canonical_spec;
  FileName name;  // the path is empty for the kernel
  UniqueFd file;  // the very file that was analysed, read-only; the worker keeps no copy of it
};

enum class Purpose {
  kArm,
  kDryRun,  // also accepts a kernel or module that is not the running one
};

// Thread-safe. Calls may take seconds, and wait for one another.
class Resolver {
 public:
  explicit Resolver(ResolverOptions options);
  ~Resolver();

  // `scope.pids` are in the daemon's pid namespace.
  absl::StatusOr<Resolution> Resolve(const v1::Scope& scope, std::string_view spec,
                                     const Rights& rights, Purpose purpose = Purpose::kArm);

  // The same, in the file that now has the name which an earlier resolution gave.
  absl::StatusOr<Resolution> ResolveAgain(const v1::Scope& scope, std::string_view spec,
                                          const Rights& rights, const FileName& name);

  absl::StatusOr<v1::ListFunctionsResponse> ListFunctions(const v1::ListFunctionsRequest& request,
                                                          const Rights& rights);
  absl::StatusOr<v1::ListLinesResponse> ListLines(const v1::ListLinesRequest& request,
                                                  const Rights& rights);
  absl::StatusOr<v1::ListVariablesResponse> ListVariables(const v1::ListVariablesRequest& request,
                                                          const Rights& rights);

  // The caller includes worker.pb.h.
  absl::StatusOr<internal::Global> FindGlobal(const v1::Scope& scope, std::string_view name,
                                              const Rights& rights);

  // A sentence about the long work in progress, if there is any. Does not wait.
  std::optional<std::string> Activity() const;

  // Fails the call in progress and all later ones, so that the daemon can stop at once.
  void Shutdown();

 private:
  class State;
  std::unique_ptr<State> state_;
};

// Forks a worker for the next Resolver, which is much quicker than one that it would start. For a
// daemon that is about to be asked. Call it before there is a second thread or anything secret.
void StartWorkerEarly();

// If the arguments ask for the worker, as those do with which a Resolver runs /proc/self/exe, runs
// it and returns its exit status. main() calls this first.
std::optional<int> RunWorkerIfAsked(int argc, char** argv);

}  // namespace tracerd::resolver

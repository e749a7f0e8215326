// The C++ client of tracerd. This header includes the whole interface.
//
// Nothing here throws, prints or touches signals. An error has a canonical code, a message for
// people, and a stable reason that ErrorReason() gives.

#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tracerd/client/daemon.h"
#include "tracerd/client/metric.h"
#include "tracerd/client/probe.h"
#include "tracerd/client/recorder.h"
#include "tracerd/client/recording.h"
#include "tracerd/client/remote.h"
#include "tracerd/client/source.h"
#include "tracerd/client/stream.h"
#include "tracerd/client/subscription.h"

namespace tracerd::client {

namespace internal {
class Connection;
}  // namespace internal

inline constexpr std::string_view kDefaultSocket = "/run/tracerd/tracerd.sock";

// $TRACECTL_SOCKET if it is set and not empty, and otherwise kDefaultSocket.
std::string DefaultSocket();

// A word for programs, such as "UNKNOWN_FUNCTION" or "NO_DAEMON".
std::string ErrorReason(const absl::Status& status);

// One connection to a daemon. Only a remote one is made again once it is lost.
//
// Copies and streams share the connection, which closes with the last of them. Every method may be
// called from any thread, and waits for the daemon's answer.
class Client {
 public:
  // Fails with the reason NO_DAEMON if nothing listens there, or MISSING_PRIVILEGE.
  static absl::StatusOr<Client> Connect(const std::string& socket = DefaultSocket());

  // Checks the address and the files. The first call connects, and names the cause if it cannot.
  static absl::StatusOr<Client> ConnectRemote(const Remote& remote);

  // Remote::address, or "" for a daemon on this machine.
  std::string host() const;

  // Starts a daemon that serves this connection alone. Closing the connection waits until that
  // daemon has cleaned up and gone. `program` is looked up on PATH unless it holds a '/'.
  static absl::StatusOr<Client> StartPrivate(const std::string& program = "tracerd");

  // Adds all of the probes, or none. A spec reads like "in=parse buf length".
  absl::StatusOr<std::vector<AddedProbe>> AddProbes(const std::vector<std::string>& specs,
                                                    const Scope& scope = {},
                                                    const AddOptions& options = {}) const;
  // No globs means all.
  absl::StatusOr<std::vector<Probe>> ListProbes(const std::vector<std::string>& globs = {}) const;
  // Removes all the probes that match, or none, and returns their names.
  absl::StatusOr<std::vector<std::string>> RemoveProbes(const std::vector<std::string>& globs,
                                                        const RemoveOptions& options = {}) const;
  // No globs means all. Only a glob with ':' matches tracepoints.
  absl::StatusOr<std::vector<EventInfo>> ListEvents(
      const std::vector<std::string>& globs = {}) const;

  // Returns once everything is armed: each hit from then on is accounted for. A remote
  // stream outlasts a broken connection and a restart of the daemon.
  absl::StatusOr<Stream> Subscribe(const Subscription& subscription) const;
  // One stream from remote clients, merged by wall-clock time. It fails only if all of them do;
  // Summary::hosts tells of each. Subscription::count is for all together.
  static absl::StatusOr<Stream> SubscribeAll(const std::vector<Client>& clients,
                                             const Subscription& subscription);
  absl::StatusOr<std::vector<StreamInfo>> ListStreams() const;
  // Ends any client's stream in good order.
  absl::Status CancelStream(uint64_t id) const;

  // The recorder is on disk, and armed unless it is waiting, when this returns.
  absl::StatusOr<AddedRecorder> AddRecorder(const RecorderSpec& spec, bool replace = false) const;
  // No globs means all.
  absl::StatusOr<std::vector<Recorder>> ListRecorders(
      const std::vector<std::string>& globs = {}) const;
  // Removes all that match, or none, and returns their names. Their snapshots stay.
  absl::StatusOr<std::vector<std::string>> RemoveRecorders(const std::vector<std::string>& globs,
                                                           bool if_exists = false) const;

  // Saves a recorder's history, up to now, on the daemon's disk.
  absl::StatusOr<Snapshot> CreateSnapshot(const std::string& recorder) const;
  // The globs are over ids and recorders' names. None means all.
  absl::StatusOr<std::vector<Snapshot>> ListSnapshots(
      const std::vector<std::string>& globs = {}) const;
  // Gives `write` each part of the snapshot's file in turn, until it fails.
  absl::Status FetchSnapshot(const std::string& id,
                             const std::function<absl::Status(std::string_view)>& write) const;
  // Deletes all that match, or none, and returns their ids.
  absl::StatusOr<std::vector<std::string>> RemoveSnapshots(const std::vector<std::string>& globs,
                                                           bool if_exists = false) const;

  // The metric is armed, unless it is waiting, when this returns.
  absl::StatusOr<AddedMetric> AddMetric(const MetricSpec& spec,
                                        const MetricOptions& options = {}) const;
  // No globs means all.
  absl::StatusOr<std::vector<Metric>> ListMetrics(const std::vector<std::string>& globs = {}) const;
  // The same with their values up to now. Sum() needs `sketches` for quantiles.
  absl::StatusOr<std::vector<Metric>> ReadMetrics(const std::vector<std::string>& globs = {},
                                                  bool sketches = false) const;
  // Removes all that match, or none, and returns their names.
  absl::StatusOr<std::vector<std::string>> RemoveMetrics(const std::vector<std::string>& globs,
                                                         bool if_exists = false) const;
  // Needs a role that sees everything.
  absl::StatusOr<Health> GetHealth() const;

  // Returns once the daemon's configuration is in force again. A bad one changes nothing.
  absl::StatusOr<Reloaded> Reload() const;

  // The one call with a time limit, since it is the way to ask whether the daemon is well.
  absl::StatusOr<DaemonStatus> GetStatus(
      std::chrono::milliseconds timeout = std::chrono::seconds(10)) const;

  // An empty glob means all.
  absl::StatusOr<FunctionList> ListFunctions(const Scope& scope,
                                             const std::string& glob = "") const;
  // `place` is "FUNC[@SRC]" or "SRC:FIRST-LAST".
  absl::StatusOr<LineList> ListLines(const Scope& scope, const std::string& place) const;
  // `place` is as in a spec.
  absl::StatusOr<VariableList> ListVariables(const Scope& scope, const std::string& place) const;

  // Makes every call and stream of this connection, present and future, fail with the reason
  // CONNECTION_CLOSED. It does not wait for the daemon.
  void Close() const;

 private:
  explicit Client(std::shared_ptr<internal::Connection> connection);

  std::shared_ptr<internal::Connection> connection_;
};

}  // namespace tracerd::client

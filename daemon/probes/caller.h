// Who asks, and what one of their grants lets them do. By default, an admin.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "daemon/resolver/rights.h"
#include "tracerd/internal/state.pb.h"

namespace tracerd::probes {

inline constexpr size_t kMaxProbes = 20'000;

struct Caller {
  internal::Identity identity;
  std::string user;      // for people: the login user, or the certificate's name
  uint32_t pid = 0;      // 0 if it is remote or outside our pid namespace
  std::string recorder;  // the one that calls on its behalf, if any
  std::string metric;    // likewise

  resolver::Rights rights;
  bool may_define = true;
  bool may_roam = true;  // its probes may follow cgroups into their roots
  size_t max_probes = SIZE_MAX;
  size_t private_probes = 0;  // in its open streams

  // Without this it sees only what it owns, and what the globs match.
  bool sees_all = true;
  std::vector<std::string> visible_events;
  std::vector<std::string> visible_recorders;
  std::vector<std::string> visible_metrics;

  const std::string& owner() const { return identity.name(); }
  bool admin() const { return rights.admin; }
  bool remote() const { return !identity.certificate_names().empty(); }
  bool unattended() const { return !recorder.empty() || !metric.empty(); }

  // The process in whose pid namespace its ids are.
  uint32_t viewpoint() const;

  // A confined user's probes have names of their own, which begin with this in the registry.
  std::string space() const { return rights.confined ? owner() + "/" : ""; }

  absl::Status CheckProbeQuota(size_t others) const;

  bool Controls(const std::string& other) const { return admin() || other == owner(); }
  bool SeesTracepoint(const std::string& name) const;
  bool SeesProbe(const std::string& name, const std::string& its_owner, bool by_name) const;
  bool SeesRecorder(const std::string& name, const std::string& its_owner) const;
  bool SeesMetric(const std::string& name, const std::string& its_owner) const;
};

absl::Status Denied(std::string_view message);

// `what` is such as "the probe 'x'".
absl::Status NotOwner(const std::string& what, const std::string& owner);

// Names the key of the configuration that sets the quota.
absl::Status OverQuota(std::string_view key, const std::string& limit);

}  // namespace tracerd::probes

// The one place that every call passes: finds the caller's grants, bounds the size and rate of its
// requests, and writes the audit log.

#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "daemon/access/audit.h"
#include "daemon/access/rules.h"

namespace tracerd::access {

// The other end of a connection.
struct Peer {
  internal::Identity identity;
  std::string login;
  uint32_t pid = 0;
  std::string address;
};

// One way in which a request may be carried out.
struct Permit {
  probes::Caller caller;
  Role role = Role::kNone;
  Quota quota;
};

// Thread-safe.
class Gate {
 public:
  // `audit_folder` may be empty.
  explicit Gate(const std::string& audit_folder) : audit_(audit_folder) {}

  void SetPolicy(Policy policy);
  std::shared_ptr<const Policy> policy() const;

  // At least one permit, the widest first, or the refusal of the widest grant.
  absl::StatusOr<std::vector<Permit>> Permits(const Peer& peer,
                                              const google::protobuf::Message& request) const;

  // The same for a request that has just come, which counts towards the quotas.
  absl::StatusOr<std::vector<Permit>> Admit(const Peer& peer,
                                            const google::protobuf::Message& request);

  // Records how a call ended, if it was refused or is of a kind that is audited.
  void Record(const Peer& peer, const google::protobuf::Message& request,
              const absl::Status& status, const std::vector<std::string>& names = {});
  void RecordWithdrawal(const Peer& peer, const google::protobuf::Message& request);

 private:
  absl::Status Count(const std::string& identity, uint64_t per_second);

  Audit audit_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Policy> policy_ = std::make_shared<Policy>();
  std::map<std::string, uint64_t>
      paid_until_ns_;  // each request moves this on by its share of a second
};

}  // namespace tracerd::access

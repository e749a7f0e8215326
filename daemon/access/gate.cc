#include "daemon/access/gate.h"

#include <fmt/format.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::access {
namespace {

using google::protobuf::Message;

constexpr uint64_t kBurstNs = 2 * kNsPerSecond;
constexpr size_t kMaxAuditedBytes = 1024;
constexpr size_t kMaxAuditedNames = 64;

internal::AuditRecord Describe(const Peer& peer, const Message& request) {
  internal::AuditRecord record;
  record.set_identity(peer.identity.name());
  record.set_login(ToUtf8(peer.login));
  record.set_pid(peer.pid);
  record.set_address(peer.address);
  const std::string& type = request.GetDescriptor()->name();
  record.set_call(type.substr(0, type.rfind("Request")));
  record.set_request(request.ShortDebugString().substr(0, kMaxAuditedBytes));  // which is ASCII
  return record;
}

}  // namespace

void Gate::SetPolicy(Policy policy) {
  const std::scoped_lock lock(mutex_);
  policy_ = std::make_shared<Policy>(std::move(policy));
}

std::shared_ptr<const Policy> Gate::policy() const {
  const std::scoped_lock lock(mutex_);
  return policy_;
}

absl::StatusOr<std::vector<Permit>> Gate::Permits(const Peer& peer, const Message& request) const {
  std::vector<Grant> grants = policy()->GrantsOf(peer.identity);
  if (grants.empty()) {
    return Error(
        absl::StatusCode::kPermissionDenied, "NO_ROLE",
        fmt::format("{} has no role on this daemon\n  {}an admin can grant one under [access]",
                    Printable(peer.identity.name()),
                    peer.identity.has_uid() ? "try again with sudo, or " : ""));
  }
  const Quota most = QuotaOf(grants);
  std::vector<Permit> permits;
  absl::Status refusal;
  for (const Grant& grant : grants) {
    absl::Status verdict = Allows(grant, request);
    if (verdict.ok() && grant.role == Role::kOwnProcesses &&
        !(kernel::ActingAs::IsPossible() && kernel::PrivilegeEndsTracing())) {
      verdict = probes::Denied(
          "own_processes needs a daemon with CAP_SETUID and CAP_SETGID, and fs.suid_dumpable other "
          "than 1");
    }
    refusal.Update(verdict);
    if (!verdict.ok()) continue;
    Permit& permit = permits.emplace_back(
        Permit{CallerFor(grant, {.identity = peer.identity, .user = peer.login, .pid = peer.pid}),
               grant.role, most});
    permit.quota.budget = grant.quota.budget;
    permit.caller.max_probes = most.probes;
    if (grant.unrestricted()) break;  // the others could add nothing
  }
  if (permits.empty()) return refusal;
  return permits;
}

absl::Status Gate::Count(const std::string& identity, uint64_t per_second) {
  if (per_second > kNsPerSecond) return absl::OkStatus();
  const uint64_t now_ns = MonotonicNs();
  const std::scoped_lock lock(mutex_);
  std::erase_if(paid_until_ns_, [&](const auto& one) { return one.second < now_ns; });
  uint64_t& paid_until_ns = paid_until_ns_.try_emplace(identity, now_ns).first->second;
  if (per_second == 0 || paid_until_ns >= now_ns + kBurstNs) {
    return probes::OverQuota("max_requests_per_second", std::to_string(per_second));
  }
  paid_until_ns += kNsPerSecond / per_second;
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Permit>> Gate::Admit(const Peer& peer, const Message& request) {
  ASSIGN_OR_RETURN(std::vector<Permit> permits, Permits(peer, request));
  const Quota& quota = permits[0].quota;
  RETURN_IF_ERROR(Count(peer.identity.name(), quota.requests_per_second));
  if (request.ByteSizeLong() > quota.request_bytes) {
    return probes::OverQuota("max_request_size", FormatSize(quota.request_bytes));
  }
  return permits;
}

void Gate::Record(const Peer& peer, const Message& request, const absl::Status& status,
                  const std::vector<std::string>& names) {
  const bool refused = absl::IsPermissionDenied(status) || ReasonOf(status) == "QUOTA_EXCEEDED";
  if (!refused && !IsAudited(request)) return;
  internal::AuditRecord record = Describe(peer, request);
  record.set_result(status.ok() ? "ok" : refused ? "refused" : "failed");
  if (!status.ok()) record.set_reason(ReasonOf(status));
  for (size_t i = 0; i < std::min(names.size(), kMaxAuditedNames); ++i) record.add_names(names[i]);
  audit_.Write(std::move(record));
}

void Gate::RecordWithdrawal(const Peer& peer, const Message& request) {
  internal::AuditRecord record = Describe(peer, request);
  record.set_result("withdrawn");
  audit_.Write(std::move(record));
}

}  // namespace tracerd::access

// Input: a configuration, a recorder's definition with its subscription, and a cursor. The
// configuration's grants judge the requests.

#include "daemon/access/rules.h"
#include "daemon/config/config.h"
#include "daemon/recorders/spec.h"
#include "daemon/rpc/journal.h"
#include "daemon/subscriptions/settings.h"
#include "tests/fuzz/target.h"

namespace tracerd::fuzz {
namespace {

constexpr uint64_t kBatches = 20;
constexpr uint64_t kEventsInBatch = 3;

// It has dropped its older batches.
rpc::Journal MakeJournal() {
  rpc::Journal journal(1024);
  const auto add = [&](const std::string& text) {
    journal.Add(
        std::make_shared<v1::SubscribeResponse>(Parse<v1::SubscribeResponse>(text).value()));
  };
  for (uint64_t i = 0; i < kBatches; ++i) {
    if (i % 8 == 0) add("schema {}");
    add("batch { count: " + std::to_string(kEventsInBatch) + " }");
  }
  add("summary { delivered: " + std::to_string(kBatches * kEventsInBatch) + " }");
  return journal;
}

bool Resume(const std::string& text) {
  static const rpc::Journal journal = MakeJournal();
  std::optional<rpc::Cursor> cursor = rpc::Cursor::Parse(text);
  if (!cursor || !journal.Knows(*cursor)) return false;
  for (uint64_t sent = 0; const auto message = journal.Next(*cursor); ++sent) {
    Require(sent < 2 * kBatches, "a stream ends");
    Require(message->lost().count() <= kBatches * kEventsInBatch, "no more is lost than was sent");
    const std::optional<rpc::Cursor> next = rpc::Cursor::Parse(message->cursor());
    Require(next && journal.Knows(*next), "a journal knows its own cursors");
  }
  return true;
}

void Judge(const access::Grant& grant, const v1::RecorderSpec& spec) {
  v1::AddRecorderRequest recorder;
  *recorder.mutable_spec() = spec;
  v1::AddProbesRequest probes;
  *probes.mutable_scope() = spec.subscription().scope();
  const bool records = access::Allows(grant, recorder).ok();
  const bool defines = access::Allows(grant, probes).ok();
  const bool subscribes = access::Allows(grant, spec.subscription()).ok();
  Require(grant.role != access::Role::kViewer || !(records || defines), "a viewer only views");
  Require(grant.role != access::Role::kAdmin || (records && defines && subscribes),
          "an admin may do all");
  const probes::Caller caller = access::CallerFor(grant, {});
  for (const std::string& name : spec.subscription().events()) caller.SeesTracepoint(name);
}

}  // namespace

std::vector<const google::protobuf::Message*> PartTypes() {
  return {nullptr, &v1::RecorderSpec::default_instance(), nullptr};
}

bool Run(const Parts& parts) {
  const UniqueFd file = MemoryFile(parts[0]);
  const absl::StatusOr<config::Config> config = config::Load({.path = PathOfFd(file.get())});
  std::optional<v1::RecorderSpec> spec = Parse<v1::RecorderSpec>(parts[1]);
  if (!spec) return false;
  if (config.ok()) {
    for (const access::Grant& grant : config->access.grants) Judge(grant, *spec);
  }
  Judge({.role = access::Role::kOwnProcesses}, *spec);
  const bool subscribed = subscriptions::ReadSettings(spec->subscription(), {}).ok();
  const bool normalized = recorders::Normalize(*spec).ok();
  Require(!normalized || recorders::Normalize(*spec).ok(), "a stored recorder can be read back");
  return Resume(parts[2]) && config.ok() && subscribed && normalized;
}

}  // namespace tracerd::fuzz

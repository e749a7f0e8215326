#include "client/tracectl/lock/contention.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "client/tracectl/output/field_formatter.h"
#include "client/tracectl/output/stack_format.h"
#include "client/tracectl/ranking/tracepoint_analysis.h"

namespace tracerd::tracectl {
namespace {

std::string CallerText(const client::Frame* caller) {
  if (caller == nullptr) return "-";
  client::Frame brief = *caller;
  brief.file = brief.file.substr(brief.file.rfind('/') + 1);
  return FrameText(brief);
}

}  // namespace

absl::StatusOr<Ranking<Contention::Entry>> Contention::RankingFor(const LockSettings& settings) {
  std::vector<Figure<Entry>> figures = WaitFigures<Entry>();
  figures.push_back({"unfinished", "unfinished", Measure::kCount,
                     [](const Entry& entry) { return entry.unfinished; }});
  return Ranking<Entry>::Create(std::move(figures), settings.rank);
}

Contention::Contention(const LockSettings& settings, Ranking<Entry> ranking)
    : settings_(settings), ranking_(std::move(ranking)) {}

bool Contention::By(LockKey key) const { return std::ranges::count(settings_.by, key) != 0; }

void Contention::Add(const LockWait& wait, Instant ended, bool unfinished) {
  const uint64_t wait_ns = wait.began.NsUntil(ended);
  if (std::cmp_less(wait_ns, settings_.slower_than.count())) return;
  if (IsCondition(wait.kind) && !settings_.conditions) {
    ++conditions_left_out_;
    return;
  }
  const bool by_lock = By(LockKey::kLock);
  const client::Frame caller = By(LockKey::kCaller) && wait.caller ? *wait.caller : client::Frame();
  const bool named = !caller.function.empty();
  const Key key(wait.host, wait.space, wait.kind, by_lock ? wait.pid : 0,
                by_lock ? wait.address : 0, named ? caller.function : caller.module,
                named ? caller.line : caller.offset, By(LockKey::kStack) ? wait.stack : nullptr);
  for (Entry* entry : {&entries_.Find(key, [] { return Entry(); }), &total_}) {
    if (entry->waits.count == 0 || wait_ns > entry->waits.worst_ns) entry->worst = wait;
    entry->waits.Add(wait.began, ended);
    entry->unfinished += unfinished ? 1 : 0;
  }
}

Label Contention::LabelOf(const Entry& entry, const HostNames& hosts) const {
  if (entry.other) return OtherLabel("lock");
  const LockWait& wait = entry.worst;
  const bool user = wait.space == LockSpace::kUser;
  const std::string_view space = user ? "user" : "kernel";
  Label label{hosts.Record("lock", wait.host).Add("space", space).Add("kind", wait.kind),
              {fmt::format("{}{} {}", hosts.Prefix(wait.host), space, wait.kind)}};
  if (By(LockKey::kLock)) {
    const std::string address = fmt::format("{:#x}", wait.address);
    label.record.Add("address", address).AddIfSet("pid", wait.pid);
    label.cells.push_back(user ? fmt::format("{} in {}", address, wait.pid) : address);
  }
  if (By(LockKey::kCaller)) {
    label.cells.push_back(CallerText(wait.caller));
    if (wait.caller != nullptr) label.record.Add("caller", FrameRecord(*wait.caller));
  }
  AddWorstTime(entry.waits, settings_.stream.quote_int64, label.record);
  label.record.Add("max_tid", wait.tid).Add("max_comm", wait.comm);
  if (By(LockKey::kStack)) AddStack(wait.stack, label);
  return label;
}

std::string Contention::Total(bool json) const {
  if (json) {
    return ranking_.WithFigures(JsonObject("lock_total"), total_)
        .Add("conditions_left_out", conditions_left_out_)
        .Line();
  }
  std::string text = fmt::format("\n{}, {} in all\n", Count(total_.waits.count, "wait"),
                                 FormatDuration(total_.waits.total_ns));
  if (conditions_left_out_ == 0) return text;
  return text +
         fmt::format("left out: {} for conditions, joins and barriers; --conditions shows them\n",
                     Count(conditions_left_out_, "wait"));
}

std::string Contention::Format(bool json, const HostNames& hosts) const {
  Row headings = {"KIND"};
  if (By(LockKey::kLock)) headings.emplace_back("LOCK");
  if (By(LockKey::kCaller)) headings.emplace_back("CALLER");
  const auto label_of = [&](const Entry& entry) { return LabelOf(entry, hosts); };
  return ranking_.Format(entries_.All(), json, headings, label_of) + Total(json);
}

}  // namespace tracerd::tracectl

#include "client/tracectl/kmem/kmem.h"

#include <fmt/format.h>

#include <tuple>
#include <utility>

#include "client/tracectl/option_values.h"
#include "client/tracectl/ranking/groups.h"
#include "client/tracectl/ranking/tracepoint_analysis.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/event/tracepoint_name.h"

namespace tracerd::tracectl {
namespace {

constexpr size_t kMaxOutstanding = 7'000'000;

// A failed allocation gives NULL, and one of no bytes gives this. Neither is ever freed.
constexpr uint64_t kZeroSizePointer = 16;

struct Usage {
  uint32_t host = 0;
  uint64_t address = 0;  // by allocation
  uint64_t site = 0;     // by allocation, the last one
  std::string site_name;
  const client::Stack* stack = nullptr;
  bool other = false;

  uint64_t count = 0;
  uint64_t requested_bytes = 0;
  uint64_t given_bytes = 0;
  uint64_t frees = 0;
  uint64_t cross_cpu_frees = 0;
  uint64_t outstanding = 0;
  uint64_t outstanding_bytes = 0;
};

uint64_t Fragmentation(const Usage& usage) {
  if (usage.given_bytes <= usage.requested_bytes) return 0;
  return static_cast<uint64_t>(1e6 *
                               static_cast<double>(usage.given_bytes - usage.requested_bytes) /
                               static_cast<double>(usage.given_bytes));
}

std::vector<Figure<Usage>> Figures() {
  using enum Measure;
  return {
      {"given", "given_bytes", kBytes, [](const Usage& u) { return u.given_bytes; }},
      {"requested", "requested_bytes", kBytes, [](const Usage& u) { return u.requested_bytes; }},
      {"fragmentation", "fragmentation", kShare, Fragmentation},
      {"count", "count", kCount, [](const Usage& u) { return u.count; }},
      {"cross-cpu", "cross_cpu_frees", kCount, [](const Usage& u) { return u.cross_cpu_frees; }},
      {"unfreed", "unfreed", kCount, [](const Usage& u) { return u.outstanding; }},
      {"outstanding", "outstanding_bytes", kBytes,
       [](const Usage& u) { return u.outstanding_bytes; }},
  };
}

class KmemAnalysis : public TracepointAnalysis {
 public:
  KmemAnalysis(Output& output, bool json, KmemKey by, Ranking<Usage> ranking, RecordedTasks tasks)
      : TracepointAnalysis(output, json),
        by_(by),
        ranking_(std::move(ranking)),
        tasks_(std::move(tasks)) {}

 private:
  enum Role : uint8_t { kAllocates, kFrees };

  struct Block {
    Usage* usage = nullptr;
    uint32_t bytes = 0;
    uint32_t cpu = 0;
  };

  absl::Status CheckEvents() override {
    RETURN_IF_ERROR(Require("kmem:kmalloc", "kmem"));
    return Require("kmem:kfree", "kmem");
  }

  std::optional<Reading> ReadingOf(std::string_view name) const override {
    const event::TracepointName parts = event::SplitTracepointName(name);
    if (parts.base == "kmem:kfree" || parts.base == "kmem:kmem_cache_free") {
      return Reading{kFrees, {"ptr"}};
    }
    // Before Linux 6.1 each has a twin whose name ends in "_node".
    const bool allocates =
        parts.base.starts_with("kmem:kmalloc") || parts.base.starts_with("kmem:kmem_cache_alloc");
    if (!allocates || (parts.everywhere() && Has(parts.base))) return std::nullopt;
    return Reading{kAllocates, {"ptr", "call_site", "bytes_req", "bytes_alloc"}};
  }

  void OnHit(const Hit& hit) override {
    const uint64_t address = hit.Number(0);
    // The kernel does not trace frees in bulk, so one may only show when the address is used again.
    if (const auto found = blocks_.find(std::pair(hit.host, address)); found != blocks_.end()) {
      const Block& block = found->second;
      const bool crossed = hit.role == kFrees && block.cpu != hit.event.cpu();
      for (Usage* usage : {block.usage, &total_}) {
        ++usage->frees;
        usage->cross_cpu_frees += crossed ? 1 : 0;
        --usage->outstanding;
        usage->outstanding_bytes -= block.bytes;
      }
      inferred_frees_ += hit.role == kFrees ? 0 : 1;
      blocks_.erase(found);
    }
    if (hit.role == kAllocates && tasks_.Cover(hit.event.task())) Allocate(hit, address);
  }

  void Allocate(const Hit& hit, uint64_t address) {
    const Block block{&UsageOf(hit, address), static_cast<uint32_t>(hit.Number(3)),
                      hit.event.cpu()};
    const bool is_block = address > kZeroSizePointer;
    const bool followed = is_block && blocks_.size() < kMaxOutstanding;
    if (followed) blocks_[std::pair(hit.host, address)] = block;
    unfollowed_ += is_block && !followed ? 1 : 0;
    failures_ += address == 0 ? 1 : 0;
    for (Usage* usage : {block.usage, &total_}) {
      ++usage->count;
      usage->requested_bytes += hit.Number(2);
      usage->given_bytes += hit.Number(3);
      usage->outstanding += followed ? 1 : 0;
      usage->outstanding_bytes += followed ? block.bytes : 0;
    }
  }

  Usage& UsageOf(const Hit& hit, uint64_t address) {
    const uint64_t site = hit.Number(1);
    const client::Stack* stack = by_ == KmemKey::kStack ? Keep(hit.event) : nullptr;
    saw_stack_ |= stack != nullptr;
    Usage& usage =
        usages_.Find({hit.host, by_ == KmemKey::kAllocation ? address : site, stack},
                     [&] { return Usage{.host = hit.host, .address = address, .stack = stack}; });
    if (usage.site != site || usage.site_name.empty()) {
      usage.site = site;
      usage.site_name = hit.event.Symbol(site).value_or("");
    }
    return usage;
  }

  Label LabelOf(const Usage& usage) const {
    if (usage.other) return OtherLabel("kmem");
    const std::string site = fmt::format("{:#x}", usage.site);
    Label label{hosts().Record("kmem", usage.host)};
    if (by_ == KmemKey::kAllocation) {
      label.cells.push_back(fmt::format("{:#x}", usage.address));
      label.record.Add("address", label.cells[0]);
    }
    label.cells.push_back(usage.site_name.empty() ? site : usage.site_name);
    label.cells[0].insert(0, hosts().Prefix(usage.host));
    label.record.AddIfSet("site", usage.site_name)
        .Add("site_address", site)
        .Add("frees", usage.frees);
    AddStack(usage.stack, label);
    return label;
  }

  std::string Total() const {
    if (json()) {
      return ranking_.WithFigures(JsonObject("kmem_total"), total_)
          .Add("frees", total_.frees)
          .Add("inferred_frees", inferred_frees_)
          .Add("failures", failures_)
          .Line();
    }
    return fmt::format(
        "\n{}{}: {} requested, {} given, {} fragmentation\n{} freed, {} of them on another CPU; {} "
        "outstanding in {}\n",
        Count(total_.count, "allocation"),
        failures_ == 0 ? "" : fmt::format(" ({} failed)", failures_),
        FormatSize(total_.requested_bytes), FormatSize(total_.given_bytes),
        FormatFigure(Fragmentation(total_), Measure::kShare), total_.frees, total_.cross_cpu_frees,
        FormatSize(total_.outstanding_bytes), Count(total_.outstanding, "allocation"));
  }

  absl::Status Finish(const client::Summary& summary) override {
    const Row headings = by_ == KmemKey::kAllocation ? Row{"ADDRESS", "LAST-SITE"} : Row{"SITE"};
    const auto label_of = [this](const Usage& usage) { return LabelOf(usage); };
    RETURN_IF_ERROR(
        output().Write(ranking_.Format(usages_.All(), json(), headings, label_of) + Total()));
    if (by_ == KmemKey::kStack && total_.count != 0 && !saw_stack_) {
      RETURN_IF_ERROR(WarnOfNoStacks("kmem --by stack"));
    }
    if (unfollowed_ != 0) {
      RETURN_IF_ERROR(
          Warn("too_many_allocations",
               fmt::format("{} beyond the limit of {} outstanding ones count neither as "
                           "freed nor as outstanding; narrow the target",
                           Count(unfollowed_, "allocation"), kMaxOutstanding)));
    }
    return WarnOfLimits(summary, usages_.full());
  }

  const KmemKey by_;
  const Ranking<Usage> ranking_;
  const RecordedTasks tasks_;
  Groups<std::tuple<uint32_t, uint64_t, const client::Stack*>, Usage> usages_;
  absl::flat_hash_map<std::pair<uint32_t, uint64_t>, Block> blocks_;  // by host and address
  Usage total_;
  uint64_t inferred_frees_ = 0;
  uint64_t failures_ = 0;
  uint64_t unfollowed_ = 0;
  bool saw_stack_ = false;
};

}  // namespace

absl::StatusOr<KmemKey> ParseKmemKey(std::string_view text) {
  return ParseEnum<KmemKey>(text, {"site", "allocation", "stack"});
}

absl::StatusOr<int> RunKmem(const Invocation& invocation, KmemSettings& settings) {
  ASSIGN_OR_RETURN(const auto ranking, Ranking<Usage>::Create(Figures(), settings.rank));
  client::Subscription& wanted = settings.stream.subscription;
  wanted.events = {"kmem:kmalloc",           "kmem:kmalloc*",  "kmem:kmem_cache_alloc",
                   "kmem:kmem_cache_alloc*", "kmem:kfree/all", "kmem:kmem_cache_free/all"};
  if (settings.by == KmemKey::kStack) wanted.stack = client::StackMode::kWhole;
  ExplainMissingTracepoints(settings.stream, "kmem needs a kernel built with CONFIG_EVENT_TRACING");
  const RecordedTasks tasks(settings.stream.playback);
  return RunStream(invocation, settings.stream, Needs::kAnyDaemon, [&](Output& output) {
    return std::make_unique<KmemAnalysis>(output, invocation.json, settings.by, ranking, tasks);
  });
}

}  // namespace tracerd::tracectl

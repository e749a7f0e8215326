#include "daemon/subscriptions/counter_rights.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/counters/sampler.h"
#include "lib/base/text.h"
#include "lib/counters/words.h"

namespace tracerd::subscriptions {
namespace {

// A `name` term can make any event look like another, so the name of such a one is never granted.
bool IsGranted(const counters::Counter& counter, const probes::Caller& caller) {
  const std::string name =
      counter.kind == v1::EVENT_KIND_PMU
          ? "counter:pmu"
          : fmt::format("counter:{}", counters::SplitModifiers(counter.name).name);
  return std::ranges::any_of(caller.visible_events, [&](const std::string& glob) {
    return glob.starts_with("counter:") && GlobMatch(glob, name);
  });
}

}  // namespace

absl::Status CheckRights(const counters::Counter& counter, Use use, const probes::Caller& caller) {
  if (caller.sees_all) return absl::OkStatus();
  const auto denied = [&](std::string_view why) {
    return probes::Denied(fmt::format(
        "you may not {} {}{}", use == Use::kCount ? "count" : "sample", Quoted(counter.name), why));
  };
  const bool reads_values =
      use == Use::kSampleRegisters || counter.kind == v1::EVENT_KIND_BREAKPOINT;
  if (!reads_values && IsGranted(counter, caller)) return absl::OkStatus();
  if (!caller.may_define || !caller.rights.paths.empty()) {
    return denied(reads_values ? ": registers and breakpoints need the right to probe any file"
                               : "\n  an admin can add \"counter:*\" to the probes of your grant");
  }
  // Some raw events count the other thread of the core, or the whole package.
  if (counter.kind == v1::EVENT_KIND_PMU) return denied(", which can see other processes");
  // /proc tells as much of a process.
  if (use == Use::kCount && counter.kind == v1::EVENT_KIND_SOFTWARE) return absl::OkStatus();
  if (counters::IsSchedulerEvent(counter)) return denied(", which happens in the kernel");
  if (counter.attributes.exclude_kernel != 0 && counter.attributes.exclude_hv != 0) {
    return absl::OkStatus();
  }
  return denied(" in the kernel\n  leave out its modifiers, or write :u");
}

}  // namespace tracerd::subscriptions

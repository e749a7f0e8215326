// The counts and times of `syscalls --summary`.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "client/tracectl/syscalls/constants.h"
#include "client/tracectl/syscalls/spelling.h"
#include "client/tracectl/syscalls/view.h"

namespace tracerd::tracectl {
namespace {

// A program can name any number, so those beyond this many share the row of the number -1.
constexpr size_t kMaxRows = 4096;

struct Total {
  std::string name;
  uint64_t calls = 0;
  uint64_t errors = 0;
  uint64_t timed = 0;  // the calls whose duration is known
  uint64_t total_ns = 0;
  uint64_t max_ns = 0;
  std::map<int, uint64_t> by_error;
};

std::vector<Figure<Total>> Figures() {
  return {{"total", "total_ns", Measure::kNs, [](const Total& one) { return one.total_ns; }},
          {"calls", "calls", Measure::kCount, [](const Total& one) { return one.calls; }},
          {"errors", "errors", Measure::kCount, [](const Total& one) { return one.errors; }},
          {"mean", "mean_ns", Measure::kNs,
           [](const Total& one) { return one.total_ns / std::max<uint64_t>(one.timed, 1); }},
          {"max", "max_ns", Measure::kNs, [](const Total& one) { return one.max_ns; }}};
}

Label LabelOf(const Total& total) {
  JsonObject errors;
  std::string words;
  for (const auto& [error, count] : total.by_error) {
    errors.Add(ErrorName(error), count);
    words += fmt::format("{}{}={}", words.empty() ? "" : " ", ErrorName(error), count);
  }
  return {JsonObject("syscall_total").Add("name", total.name).AddIfSet("errnos", errors),
          {total.name, words}};
}

class Totals final : public SystemCallView {
 public:
  Totals(Ranking<Total> ranking, bool json, TextBuffer& out)
      : ranking_(std::move(ranking)), json_(json), out_(out) {}

  void Add(const client::Event& /*event*/, const SystemCall& call) override {
    std::pair key(call.signature == nullptr, call.number);
    const bool overflows = key.first && totals_.size() >= kMaxRows && !totals_.contains(key);
    if (overflows) key.second = -1;
    Total& total = totals_[key];
    if (total.calls++ == 0) total.name = key.second == -1 ? "other" : call.Name();
    if (call.error() != 0) {
      ++total.errors;
      ++total.by_error[call.error()];
    }
    if (!call.duration_ns) return;
    ++total.timed;
    total.total_ns += *call.duration_ns;
    total.max_ns = std::max(total.max_ns, *call.duration_ns);
  }

  void Add(const client::Event& /*event*/, const Delivery& delivery) override {
    if (!delivery.is_end()) ++signals_[std::clamp(delivery.signal, 0, UINT8_MAX)];
  }

  void Add(const client::Event& /*event*/, const PageFault& fault) override {
    ++faults_[fault.major ? "major" : "minor"];
  }

  void Finish() override {
    std::vector<const Total*> rows;
    rows.reserve(totals_.size());
    for (const auto& [key, total] : totals_) rows.push_back(&total);
    out_.Append(ranking_.Format(std::move(rows), json_, {"SYSCALL", "ERRNOS"}, LabelOf));
    for (const auto& [signal, count] : signals_) {
      const std::string name = SignalName(signal);
      out_.Append(json_ ? JsonObject("signal_total").Add("signal", name).Add("count", count).Line()
                        : Count(count, name + " signal") + "\n");
    }
    for (const auto& [kind, count] : faults_) {
      out_.Append(json_ ? JsonObject("fault_total").Add("kind", kind).Add("count", count).Line()
                        : Count(count, kind + " fault") + "\n");
    }
  }

 private:
  const Ranking<Total> ranking_;
  const bool json_;
  TextBuffer& out_;
  std::map<std::pair<bool, int64_t>, Total> totals_;  // by whether it has no name, and by number
  std::map<int, uint64_t> signals_;
  std::map<std::string, uint64_t> faults_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<SystemCallView>> MakeSystemCallTotals(RankSettings settings,
                                                                     bool json, TextBuffer& out) {
  if (!settings.limit) settings.limit = UINT64_MAX;  // there are few kinds of call
  ASSIGN_OR_RETURN(Ranking<Total> ranking, Ranking<Total>::Create(Figures(), std::move(settings)));
  return std::make_unique<Totals>(std::move(ranking), json, out);
}

}  // namespace tracerd::tracectl

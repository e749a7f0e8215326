// The sums of each function's calls, as gprof's flat profile and call graph have them.

#include "client/tracectl/output/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "client/tracectl/calls/views.h"
#include "client/tracectl/option_values.h"
#include "client/tracectl/output/json.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

struct Sums {
  const CalledFunction* function = nullptr;
  uint64_t calls = 0;
  uint64_t recursive = 0;  // of those, the ones that it made itself
  uint64_t untimed = 0;    // and those that have no return
  uint64_t total_ns = 0;   // in which recursion counts once
  uint64_t self_ns = 0;
  uint64_t max_ns = 0;
  std::map<const CalledFunction*, uint64_t> callers;
};

uint64_t Measure(const Sums& sums, CallOrder order) {
  const uint64_t measures[] = {sums.self_ns, sums.total_ns, sums.calls, sums.max_ns, 0};
  return measures[static_cast<size_t>(order)];
}

// The most frequent first.
std::vector<std::pair<const CalledFunction*, uint64_t>> CallersOf(const Sums& sums) {
  std::vector<std::pair<const CalledFunction*, uint64_t>> callers(sums.callers.begin(),
                                                                  sums.callers.end());
  std::ranges::sort(callers, [](const auto& a, const auto& b) {
    return std::tie(b.second, a.first->name) < std::tie(a.second, b.first->name);
  });
  return callers;
}

JsonObject RecordOf(const Sums& sums) {
  const auto caller = [](const auto& each) {
    return JsonObject().Add("function", each.first->name).Add("calls", each.second);
  };
  return JsonObject("function_calls")
      .Add("function", sums.function->name)
      .Add("calls", sums.calls)
      .Add("recursive_calls", sums.recursive)
      .Add("untimed_calls", sums.untimed)
      .Add("self_ns", sums.self_ns)
      .Add("total_ns", sums.total_ns)
      .Add("max_ns", sums.max_ns)
      .Add("callers", Map(CallersOf(sums), caller));
}

std::string NameCallers(const Sums& sums) {
  constexpr size_t kMostNamed = 3;
  std::vector<std::string> names;
  for (const auto& [function, calls] : CallersOf(sums)) {
    if (names.size() == kMostNamed) return Join(names, ", ") + ", ...";
    names.push_back(fmt::format("{} {}", function->short_name, calls));
  }
  return Join(names, ", ");
}

class CallTable : public CallView {
 public:
  CallTable(const CallFilter& filter, const CallTableOptions& options, TextBuffer& out)
      : filter_(filter), options_(options), out_(out) {}

  void OnLeave(CallStack& stack) override {
    const Call& call = stack.calls.back();
    if (!call.entered || !filter_.Accepts(stack)) return;
    if (call.function->id >= sums_.size()) sums_.resize(call.function->id + 1);
    Sums& sums = sums_[call.function->id];
    sums.function = call.function;
    ++sums.calls;
    sums.untimed += call.ending != Ending::kReturned ? 1 : 0;
    sums.total_ns += call.outermost ? call.duration_ns() : 0;
    sums.self_ns += call.self_ns();
    sums.max_ns = std::max(sums.max_ns, call.duration_ns());
    all_ns_ += call.self_ns();
    if (stack.calls.size() < 2) return;
    const CalledFunction* caller = stack.calls[stack.calls.size() - 2].function;
    ++sums.callers[caller];
    sums.recursive += caller == call.function ? 1 : 0;
  }

  void Finish() override {
    std::erase_if(sums_, [](const Sums& sums) { return sums.calls == 0; });
    std::ranges::sort(sums_, [&](const Sums& a, const Sums& b) {
      const uint64_t first = Measure(a, options_.order), second = Measure(b, options_.order);
      return first != second ? first > second : a.function->name < b.function->name;
    });
    if (sums_.size() > options_.limit) sums_.resize(options_.limit);
    if (!options_.json) return out_.Append(Text());
    for (const Sums& sums : sums_) out_.Append(RecordOf(sums).Line());
  }

 private:
  std::string Text() const {
    const auto time = [](uint64_t ns) { return ns == 0 ? "-" : FormatDuration(ns); };
    const auto count = [](uint64_t number) { return number == 0 ? "-" : std::to_string(number); };
    std::vector<Row> rows = {
        {"SELF%", "SELF", "TOTAL", "MAX", "CALLS", "RECURSIVE", "UNTIMED", "FUNCTION", "CALLERS"}};
    for (const Sums& sums : sums_) {
      const double share =
          static_cast<double>(sums.self_ns) / static_cast<double>(std::max<uint64_t>(all_ns_, 1));
      rows.push_back({FormatShare(share), time(sums.self_ns), time(sums.total_ns),
                      time(sums.max_ns), count(sums.calls), count(sums.recursive),
                      count(sums.untimed), sums.function->name, NameCallers(sums)});
    }
    constexpr size_t kNumbers = 7;
    AlignRight(rows, kNumbers);
    return FormatTable(rows);
  }

  const CallFilter filter_;
  const CallTableOptions options_;
  TextBuffer& out_;
  std::vector<Sums> sums_;  // by the function's id
  uint64_t all_ns_ = 0;
};

}  // namespace

absl::StatusOr<CallOrder> ParseCallOrder(std::string_view text) {
  return ParseEnum<CallOrder>(text, {"self", "total", "calls", "max", "name"});
}

std::unique_ptr<CallView> MakeCallTable(const CallFilter& filter, const CallTableOptions& options,
                                        TextBuffer& out) {
  return std::make_unique<CallTable>(filter, options, out);
}

}  // namespace tracerd::tracectl

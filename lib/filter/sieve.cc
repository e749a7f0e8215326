#include "lib/filter/sieve.h"

#include <algorithm>

#include "lib/base/text.h"
#include "lib/event/batch_selection.h"
#include "lib/event/timestamp.h"

namespace tracerd::filter {
namespace {

constexpr size_t kMaxNamesShown = 20;

bool NamesEvent(std::string_view word, std::string_view event) {
  const auto is_tracepoint = [](std::string_view name) { return name.find(':') != name.npos; };
  return is_tracepoint(word) == is_tracepoint(event) && GlobMatch(word, event);
}

bool Has(const std::vector<uint32_t>& ids, uint32_t id) {
  return std::ranges::find(ids, id) != ids.end();
}

}  // namespace

absl::StatusOr<Sieve> Sieve::Create(Selection selection) {
  std::optional<spec::Filter> filter;
  if (!Trim(selection.filter).empty()) {
    ASSIGN_OR_RETURN(filter, spec::ParseFilter(selection.filter));
  }
  return Sieve(std::move(selection), std::move(filter));
}

bool Sieve::Selects(std::string_view event) const {
  return selection_.events.empty() ||
         std::ranges::any_of(selection_.events,
                             [&](const std::string& word) { return NamesEvent(word, event); });
}

void Sieve::SetRange(int64_t from_wall_ns, int64_t to_wall_ns) {
  selection_.from_wall_ns = from_wall_ns;
  selection_.to_wall_ns = to_wall_ns;
}

absl::Status Sieve::AddSchema(const v1::Schema& schema) {
  RETURN_IF_ERROR(event::ValidateFields(schema.fields()));
  Kind& kind = kinds_[schema.id()];
  kind.schema = schema;
  kind.leaves = event::Flatten(kind.schema.fields());
  kind.selected = Selects(schema.probe());
  if (!filter_ || !kind.selected) return absl::OkStatus();

  Binding binding = BindFilter(*filter_, schema.fields());
  if (!common_problems_) common_problems_ = binding.problems;
  std::erase_if(*common_problems_,
                [&](const auto& problem) { return !binding.problems.contains(problem.first); });
  // Schemas come in no particular order, so the advice is that of one which has a near name.
  for (auto& [position, problem] : *common_problems_) {
    const absl::Status& newer = binding.problems.at(position);
    if (MessageOf(newer).find("did you mean") != std::string::npos) problem = newer;
  }
  details_ |= binding.details;
  kind.filter.emplace(std::move(binding.root));
  return absl::OkStatus();
}

absl::Status Sieve::CheckFilter() const {
  if (!common_problems_ || common_problems_->empty()) return absl::OkStatus();
  return common_problems_->begin()->second;
}

absl::Status Sieve::CheckEvents(std::vector<std::string> also_known) const {
  std::vector<std::string> names = std::move(also_known);
  for (const auto& [id, kind] : kinds_) names.push_back(kind.schema.probe());
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  for (const std::string& word : selection_.events) {
    const auto is_named = [&](const std::string& name) { return NamesEvent(word, name); };
    if (std::ranges::any_of(names, is_named)) continue;
    const std::string advice = DidYouMean(word, names);
    if (names.size() > kMaxNamesShown) {
      names.resize(kMaxNamesShown);
      names.emplace_back("...");
    }
    return NotFound("UNKNOWN_EVENT", "no recorded event matches " + Quoted(word) + advice +
                                         "\n  Recorded: " + Printable(Join(names, ", ")));
  }
  return absl::OkStatus();
}

absl::StatusOr<Sieve::OpenBatch> Sieve::Open(const v1::Batch& batch) {
  const auto find_leaves = [this](uint32_t id) {
    const auto found = kinds_.find(id);
    return found == kinds_.end() ? nullptr : &found->second.leaves;
  };
  OpenBatch open{.columns = &batch.columns()};
  ASSIGN_OR_RETURN(open.view, event::ReadBatch(batch, find_leaves));
  for (const v1::Table& table : batch.columns().tables()) {
    open.kinds.push_back(&kinds_.at(table.schema_id()));
  }
  if (!details_.cmdline && !details_.ancestors) return open;
  for (const v1::Task& task : batch.columns().tasks()) {
    carried_.cmdline |= !task.cmdline().empty() || task.missing().contains("cmdline");
    carried_.ancestors |= !task.ancestors().empty() || task.missing().contains("ancestors");
  }
  if ((carried_.cmdline || !details_.cmdline) && (carried_.ancestors || !details_.ancestors)) {
    return open;
  }
  for (const v1::Task& task : batch.columns().tasks()) {
    auto& missing = *open.marked_tasks.emplace_back(task).mutable_missing();
    if (!carried_.cmdline) missing["cmdline"] = v1::MISSING_REASON_PROCESS_UNKNOWN;
    if (!carried_.ancestors) missing["ancestors"] = v1::MISSING_REASON_PROCESS_UNKNOWN;
  }
  return open;
}

bool Sieve::InScope(const OpenBatch& batch, const event::EventHead& head) const {
  const int64_t wall_ns = event::ToWallNs(head.mono_ns, batch.columns->wall_offset_ns());
  if (!batch.kinds[head.table]->selected || wall_ns < selection_.from_wall_ns ||
      wall_ns > selection_.to_wall_ns) {
    return false;
  }
  if (selection_.pids.empty() && selection_.tids.empty()) return true;
  const v1::Task& task = batch.columns->tasks(head.task);
  return Has(selection_.pids, task.pid()) || Has(selection_.tids, task.tid());
}

Verdict Sieve::Judge(const OpenBatch& batch, const event::EventHead& head) {
  std::optional<Filter>& filter = batch.kinds[head.table]->filter;
  if (!filter) return Verdict::kTrue;
  cells_.clear();
  for (const event::ColumnView& column : batch.view.tables[head.table]) {
    event::Cell& cell = cells_.emplace_back();
    cell.status = column.Status(head.row);
    if (column.is_scalar()) {
      cell.bits = column.Bits(head.row);
    } else {
      cell.bytes = column.Bytes(head.row);
    }
  }
  return filter->Judge(
      {batch.marked_tasks.empty() ? batch.columns->tasks(head.task) : batch.marked_tasks[head.task],
       head.cpu, cells_});
}

absl::StatusOr<Sifted> Sieve::Sift(const v1::Batch& batch) {
  ASSIGN_OR_RETURN(const OpenBatch open, Open(batch));
  Sifted sifted;
  std::vector<uint32_t> chosen;
  for (uint32_t i = 0; i < open.view.events.size() && !exhausted(); ++i) {
    if (!InScope(open, open.view.events[i])) continue;
    const Verdict verdict = Judge(open, open.view.events[i]);
    if (verdict == Verdict::kTrue) {
      chosen.push_back(i);
      ++passed_;
    } else {
      ++sifted.filtered;
      if (verdict == Verdict::kUndecided) ++sifted.undecided;
    }
  }
  sifted.passed = chosen.size();
  if (sifted.passed != 0 && sifted.passed != batch.count()) {
    sifted.part = event::SelectEvents(batch, open.view, chosen);
  }
  return sifted;
}

absl::StatusOr<std::optional<Match>> Sieve::FindFirst(const v1::Batch& batch,
                                                      uint64_t from_mono_ns) {
  ASSIGN_OR_RETURN(const OpenBatch open, Open(batch));
  for (const event::EventHead& head : open.view.events) {
    if (head.mono_ns < from_mono_ns || !InScope(open, head)) continue;
    if (Judge(open, head) != Verdict::kTrue) continue;
    const v1::Task& task = batch.columns().tasks(head.task);
    return Match{.probe = open.kinds[head.table]->schema.probe(),
                 .mono_ns = head.mono_ns,
                 .wall_ns = event::ToWallNs(head.mono_ns, batch.columns().wall_offset_ns()),
                 .pid = task.pid(),
                 .tid = task.tid()};
  }
  return std::nullopt;
}

}  // namespace tracerd::filter

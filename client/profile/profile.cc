#include "client/profile/profile.h"

#include <algorithm>

namespace tracerd::profile {
namespace {

using client::CallRole;

// What a thread or a frame takes, in units of the limit.
constexpr size_t kUnitsOfRecord = 4;
constexpr size_t kBytesOfUnit = 64;

std::optional<size_t> PeriodFieldOf(const client::Schema& schema) {
  // Only a counter's samples begin so. A probe or a tracepoint may have a `period` of its own.
  const auto& fields = schema.fields;
  const bool sampled = schema.function.empty() && schema.call_role == CallRole::kNone &&
                       fields.size() >= 2 && fields[0].name == "ip" && fields[1].name == "period";
  return sampled ? std::optional<size_t>(1) : std::nullopt;
}

}  // namespace

std::string_view WithoutParameters(std::string_view function) {
  const size_t close = function.rfind(')');
  // Only qualifiers may follow the parameters.
  if (close == std::string_view::npos ||
      function.find_first_of(".:>}", close) != std::string_view::npos) {
    return function;
  }
  int depth = 0;
  for (size_t at = close; at > 0; --at) {
    depth += function[at] == ')' ? 1 : function[at] == '(' ? -1 : 0;
    if (depth == 0) return function.substr(0, at);
  }
  return function;
}

std::string_view BaseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string Series::Name() const {
  if (events.size() == 1) return *events.begin();
  return role == CallRole::kEntry ? "calls" : "returns";
}

bool Profile::IsFull() const {
  return samples_.size() + nodes_.size() + kUnitsOfRecord * (threads_.size() + frames_.size()) +
             text_bytes_ / kBytesOfUnit >=
         limit_;
}

std::string_view Profile::Keep(std::string_view text) {
  if (const auto found = kept_.find(text); found != kept_.end()) return found->first;
  text_bytes_ += text.size();
  return kept_.emplace(texts_.emplace_back(text), true).first->first;
}

const Profile::Source& Profile::SourceOf(const client::Schema& schema) {
  const auto [entry, is_new] = sources_.try_emplace(&schema);
  Source& source = entry->second;
  if (!is_new) return source;
  source.period_field = PeriodFieldOf(schema);
  const auto same = std::ranges::find_if(series_, [&](const Series& series) {
    return series.role == schema.call_role &&
           (series.role != CallRole::kNone || series.events.contains(schema.probe));
  });
  source.series = same - series_.begin();
  if (same == series_.end()) {
    const auto& period = source.period_field;
    series_.push_back({.role = schema.call_role,
                       .sampled = period.has_value(),
                       .weighs_time = period && schema.fields[*period].type.display ==
                                                    client::Display::kDuration});
  }
  series_[source.series].events.insert(schema.probe);
  return source;
}

uint32_t Profile::ThreadOf(const Thread& thread, bool may_add) {
  const auto key = [](const Thread& of) { return std::tuple(of.host, of.pid, of.tid, of.comm); };
  if (const auto found = thread_ids_.find(key(thread)); found != thread_ids_.end()) {
    return found->second;
  }
  if (!may_add) return kNone;
  threads_.push_back({Keep(thread.host), thread.pid, thread.tid, Keep(thread.comm)});
  return thread_ids_[key(threads_.back())] = threads_.size() - 1;
}

uint32_t Profile::Extend(uint32_t stack, client::Frame frame, bool may_add) {
  if (stack == kNone) return kNone;
  std::string unnamed;
  if (frame.function.empty()) {
    const std::string module(frame.module.empty() ? "unknown" : BaseName(frame.module));
    frame.function = unnamed = module.starts_with('[') ? module : "[" + module + "]";
  }
  const auto key = [](const client::Frame& of) {
    return std::tuple(of.function, of.file, of.module, of.build_id, of.line, of.inlined);
  };
  auto known = frame_ids_.find(key(frame));
  if (known == frame_ids_.end()) {
    if (!may_add) return kNone;
    frames_.push_back({.function = Keep(frame.function),
                       .file = Keep(frame.file),
                       .module = Keep(frame.module),
                       .build_id = Keep(frame.build_id),
                       .line = frame.line,
                       .inlined = frame.inlined,
                       .kernel = frame.kernel});
    known = frame_ids_.emplace(key(frames_.back()), frames_.size() - 1).first;
  }
  const std::pair edge(stack, known->second);
  if (const auto found = node_ids_.find(edge); found != node_ids_.end()) return found->second;
  if (!may_add) return kNone;
  nodes_.push_back({stack, known->second});
  return node_ids_[edge] = nodes_.size() - 1;
}

uint32_t Profile::StackOf(const client::Event& event) {
  const bool may_add = !IsFull();
  const client::Stack* stack = event.stack();
  if (stack == nullptr) {
    const std::string& function = event.schema().function;
    return Extend(kRoot,
                  {.function = function.empty() ? event.probe() : WithoutParameters(function)},
                  may_add);
  }
  uint32_t node = kRoot;
  if (stack->cut != client::StackCut::kNone || stack->frames.empty()) {
    node = Extend(node, {.function = stack->frames.empty() ? "[no stack]" : "[cut]"}, may_add);
  }
  for (size_t i = stack->frames.size(); i > 0; --i)
    node = Extend(node, stack->frames[i - 1], may_add);
  return node;
}

void Profile::Count(Sample event, client::Time time) {
  const auto key = [&] { return std::tuple(event.series, event.thread, event.stack); };
  auto entry = sample_ids_.find(key());
  if (entry == sample_ids_.end()) {
    if (event.thread == kNone || event.stack == kNone || IsFull()) {
      ++overflowed_;
      event.thread = ThreadOf({.comm = "[other]"}, true);
      event.stack = Extend(kRoot, {.function = "[other]"}, true);
    }
    entry = sample_ids_.try_emplace(key(), samples_.size()).first;
    if (entry->second == samples_.size())
      samples_.push_back({event.series, event.thread, event.stack});
  }
  Series& series = series_[event.series];
  series.even = series.even && series.total.weight == series.total.count * event.amount.weight;
  series.total += event.amount;
  samples_[entry->second].amount += event.amount;
  from_ = std::min(from_, time);
  to_ = std::max(to_, time);
}

void Profile::BeginBatch(const client::Batch& batch) {
  batch_threads_.assign(batch.tasks().size(), std::nullopt);
  batch_stacks_.assign(batch.stacks().size(), std::nullopt);
}

void Profile::AddOfBatch(const client::Event& event) {
  const client::Task& task = event.task();
  std::optional<uint32_t>& thread = batch_threads_[event.task_index()];
  if (!thread) thread = ThreadOf({task.host, task.pid, task.tid, task.comm}, !IsFull());
  std::optional<uint32_t> unshared;
  std::optional<uint32_t>& stack =
      event.stack() != nullptr ? batch_stacks_[event.stack_index()] : unshared;
  if (!stack) stack = StackOf(event);
  const auto& [series, period_field] = SourceOf(event.schema());
  const uint64_t weight = period_field ? event.field(*period_field).AsUint().value_or(1) : 1;
  Count({series, *thread, *stack, {1, weight}}, event.time());
}

void Profile::Add(const client::Batch& batch) {
  AddIf(batch, [](const client::Event&) { return true; });
}

void Profile::AddCall(const client::Schema& schema, const client::Task& task, client::Time time,
                      std::span<const std::string_view> functions) {
  const bool may_add = !IsFull();
  uint32_t stack = kRoot;
  for (const std::string_view function : functions) {
    stack = Extend(stack, {.function = function}, may_add);
  }
  const uint32_t thread = ThreadOf({task.host, task.pid, task.tid, task.comm}, may_add);
  Count({SourceOf(schema).series, thread, stack, {1, 1}}, time);
}

void Profile::FramesOf(const Sample& sample, std::vector<uint32_t>& frames) const {
  frames.clear();
  for (uint32_t node = sample.stack; node != kRoot; node = nodes_[node].parent) {
    frames.push_back(nodes_[node].frame);
  }
  std::ranges::reverse(frames);
}

std::vector<uint32_t> Profile::ShownSeries() const {
  const bool has_calls = std::ranges::count(series_, CallRole::kEntry, &Series::role) != 0;
  std::vector<uint32_t> shown;
  for (uint32_t i = 0; i < series_.size(); ++i) {
    if (!has_calls || series_[i].role != CallRole::kReturn) shown.push_back(i);
  }
  return shown;
}

}  // namespace tracerd::profile

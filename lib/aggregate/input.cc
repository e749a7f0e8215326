#include "lib/aggregate/input.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "absl/strings/escaping.h"
#include "lib/aggregate/key.h"
#include "lib/aggregate/spec.h"
#include "lib/base/text.h"

namespace tracerd::aggregate {
namespace {

constexpr size_t kMaxCachedNames = 1024;

double RealOf(uint64_t bits, const v1::Type& type) {
  return type.size() == sizeof(float) ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                                      : std::bit_cast<double>(bits);
}

std::string SpellFlags(const v1::Type& type, uint64_t bits, uint64_t mask) {
  std::vector<std::string> words;
  uint64_t rest = bits;
  for (const v1::NamedValue& flag : type.names()) {
    const uint64_t its_bits = flag.value() & mask;
    if (its_bits == 0 ? bits != 0 || !words.empty() : (rest & its_bits) != its_bits) continue;
    words.push_back(flag.name());
    rest &= ~its_bits;
  }
  if (rest != 0 || words.empty()) words.push_back(fmt::format("{:#x}", rest));
  return Join(words, "|");
}

// Nothing if it is best shown as a number.
std::optional<std::string> Spell(const v1::Type& type, uint64_t bits, const v1::Batch& batch) {
  const uint64_t mask = UINT64_MAX >> (64 - 8 * type.size());
  bits &= mask;
  const v1::Display display = type.kind() == v1::KIND_ENUM ? v1::DISPLAY_SYMBOLIC : type.display();
  if (display == v1::DISPLAY_FLAGS) return SpellFlags(type, bits, mask);
  if (display == v1::DISPLAY_SYMBOLIC) {
    for (const v1::NamedValue& named : type.names()) {
      if ((named.value() & mask) == bits) return named.name();
    }
    if (type.kind() != v1::KIND_POINTER) return std::nullopt;
  }
  if (display == v1::DISPLAY_KERNEL_SYMBOL) {
    for (const v1::Symbol& symbol : batch.symbols()) {
      if (symbol.address() == bits) return symbol.name();
    }
  }
  return fmt::format("{:#x}", bits);
}

void AppendNumber(uint64_t bits, const v1::Type& type, std::string& key) {
  event::IsSigned(type.kind()) ? AppendInt(static_cast<int64_t>(bits), key) : AppendUint(bits, key);
}

// What the kinds of event make of one name.
struct Finding {
  bool exists = false;
  bool can_be_key = false;
  bool plain_number = false;
  bool duration = false;
};

absl::StatusOr<Finding> Look(const std::string& name,
                             std::span<const std::optional<event::Fields>> kinds,
                             event::Details& details) {
  Finding found;
  std::vector<std::string> names;
  const event::Fields none;
  for (const std::optional<event::Fields>& kind : kinds) {
    const event::Fields& fields = kind ? *kind : none;
    const std::vector<event::Leaf> leaves = event::Flatten(fields);
    const Input input(name, "", fields, leaves);
    details |= input.details();
    found.exists |= input.exists();
    found.can_be_key |= input.can_be_key();
    found.duration |= input.is_number() && input.is_duration();
    found.plain_number |= input.is_number() && !input.is_duration();
    for (const event::Leaf& leaf : leaves) names.push_back(leaf.path);
  }
  if (found.exists || kinds.empty() || std::ranges::any_of(kinds, std::logical_not<>())) {
    return found;
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  constexpr size_t kMostListed = 40;
  const std::string listed =
      Join(std::span(names).first(std::min(names.size(), kMostListed)), ", ");
  const std::vector<std::string> facts = {"probe", "pid",       "tid", "comm",    "cpu",
                                          "ppid",  "uid",       "exe", "cmdline", "ancestors",
                                          "unit",  "container", "pod"};
  names.insert(names.end(), facts.begin(), facts.end());
  return InvalidArgument(
      "UNKNOWN_FIELD",
      fmt::format("no event has a field {}{}\n  Fields: {}\n  Of any event: {}", Quoted(name),
                  DidYouMean(name, names),
                  listed.empty() ? "none; a spec names them after its place" : Printable(listed),
                  Join(facts, ", ")));
}

}  // namespace

Input::Input(const std::string& name, const std::string& probe, const event::Fields& fields,
             std::span<const event::Leaf> leaves) {
  const filter::Binding binding = filter::BindFilter(
      {.text = name, .root = {.op = spec::FilterOp::kMissing, .text = name}}, fields);
  if (!binding.problems.empty()) {
    exists_ = is_probe_ = name == "probe";
    if (is_probe_) fact_ = probe;
    return;
  }
  exists_ = true;
  const filter::Term& term = binding.root;
  if (term.from != From::kCell) {
    from_ = term.from;
    details_ = binding.details;
    fact_ = name.substr(name.find_last_of(".$") + 1);
    is_number_ = from_ == From::kPid || from_ == From::kTid || from_ == From::kCpu ||
                 from_ == From::kPpid || from_ == From::kUid;
    return;
  }
  const event::Leaf& leaf = leaves[term.cell];
  if (leaf.path != term.text || leaf.type->kind() == v1::KIND_ARRAY) return;
  from_ = From::kCell;
  column_ = term.cell;
  type_ = leaf.type;
  is_number_ = event::IsScalar(type_->kind());
  is_named_ =
      type_->kind() == v1::KIND_ENUM || type_->kind() == v1::KIND_POINTER ||
      (type_->display() >= v1::DISPLAY_HEX && type_->display() <= v1::DISPLAY_KERNEL_SYMBOL);
}

std::optional<uint32_t> Input::NumberOfTask(const EventView& event) const {
  const v1::Task& task = event.batch.columns().tasks(event.head.task);
  if (from_ == From::kPid) return task.pid();
  if (from_ == From::kTid) return task.tid();
  if (from_ == From::kCpu) return event.head.cpu;
  if (from_ == From::kPpid && task.has_ppid()) return task.ppid();
  if (from_ == From::kUid && task.has_uid()) return task.uid();
  return std::nullopt;
}

void Input::AppendTo(const EventView& event, std::string& key) {
  if (from_ == From::kCell) return AppendCell(event, key);
  if (from_ != From::kNowhere) return AppendFact(event, key);
  if (is_probe_) return AppendText(fact_, false, key);
  AppendMissing(exists_ ? v1::MISSING_REASON_UNSUPPORTED : v1::MISSING_REASON_NOT_IN_SCOPE, key);
}

void Input::AppendCell(const EventView& event, std::string& key) {
  const event::ColumnView& column = event.columns[column_];
  const uint8_t status = column.Status(event.head.row);
  if (event::Cell{.status = status}.missing()) return AppendMissing(status, key);
  if (!column.is_scalar()) {
    const std::string_view bytes = column.Bytes(event.head.row);
    const bool cut = status == event::kTruncated;
    if (type_->kind() == v1::KIND_STRING) return AppendText(bytes, cut, key);
    return AppendText(absl::BytesToHexString({bytes.data(), bytes.size()}), cut, key);
  }
  const uint64_t bits = column.Bits(event.head.row);
  if (type_->kind() == v1::KIND_FLOAT) return AppendReal(RealOf(bits, *type_), key);
  if (type_->kind() == v1::KIND_BOOL) return AppendBool(bits != 0, key);
  is_named_ ? AppendNamed(event, bits, key) : AppendNumber(bits, *type_, key);
}

void Input::AppendNamed(const EventView& event, uint64_t bits, std::string& key) {
  if (names_.size() >= kMaxCachedNames) names_.clear();
  std::string& part = names_[bits];
  if (part.empty()) {
    const std::optional<std::string> name = Spell(*type_, bits, event.batch);
    name ? AppendText(*name, false, part) : AppendNumber(bits, *type_, part);
  }
  key += part;
}

void Input::AppendFact(const EventView& event, std::string& key) const {
  if (is_number_) {
    if (const auto number = NumberOfTask(event)) return AppendUint(*number, key);
  }
  const v1::Task& task = event.batch.columns().tasks(event.head.task);
  if (!task.missing().empty()) {
    const auto reason = task.missing().find(fact_);
    if (reason != task.missing().end()) return AppendMissing(reason->second, key);
  }
  if (from_ == From::kComm) return AppendText(task.comm(), false, key);
  if (from_ == From::kExe && task.has_exe()) return AppendText(task.exe(), false, key);
  if (from_ == From::kUnit && task.has_unit()) return AppendText(task.unit(), false, key);
  if (from_ == From::kPod && task.has_pod()) return AppendText(task.pod(), false, key);
  if (from_ == From::kContainer && task.has_container()) {
    return AppendText(task.container(), false, key);
  }
  std::vector<std::string> words;
  if (from_ == From::kCmdline) words.assign(task.cmdline().begin(), task.cmdline().end());
  if (from_ == From::kAncestors) {
    for (const v1::Ancestor& ancestor : task.ancestors()) words.push_back(ancestor.comm());
  }
  if (words.empty()) return AppendMissing(v1::MISSING_REASON_PROCESS_UNKNOWN, key);
  AppendText(Join(words, from_ == From::kCmdline ? " " : "<"),
             std::ranges::count(task.truncated(), fact_) != 0, key);
}

void Input::AddTo(const EventView& event, uint64_t factor, std::span<const double> bounds,
                  Statistics& statistics) const {
  if (!is_number_) return statistics.AddMissing();
  WideInt value = 0;
  if (from_ == From::kCell) {
    const event::ColumnView& column = event.columns[column_];
    if (column.Status(event.head.row) != event::kWhole) return statistics.AddMissing();
    const uint64_t bits = column.Bits(event.head.row);
    if (type_->kind() == v1::KIND_FLOAT) {
      return statistics.AddReal(RealOf(bits, *type_) * static_cast<double>(factor), bounds);
    }
    value = column.is_signed ? WideInt{static_cast<int64_t>(bits)} : WideInt{bits};
    if (type_->kind() == v1::KIND_BOOL) value = bits != 0 ? 1 : 0;
  } else if (const auto number = NumberOfTask(event)) {
    value = *number;
  } else {
    return statistics.AddMissing();
  }
  if (factor == 1) return statistics.AddInteger(value, bounds);
  const double scaled = static_cast<double>(value) * static_cast<double>(factor);
  std::abs(scaled) < 0x1p62 ? statistics.AddInteger(value * factor, bounds)
                            : statistics.AddReal(scaled, bounds);
}

absl::StatusOr<event::Details> CheckNames(const v1::Aggregation& aggregation,
                                          std::span<const std::optional<event::Fields>> kinds) {
  event::Details details;
  for (const std::string& name : aggregation.by()) {
    ASSIGN_OR_RETURN(const Finding found, Look(name, kinds, details));
    if (!found.exists || found.can_be_key) continue;
    return BadAggregation(Quoted(name) +
                          " is a struct or an array, so it cannot be a key\n  name one member");
  }
  for (const v1::Measure& measure : aggregation.measures()) {
    ASSIGN_OR_RETURN(const Finding found, Look(measure.field(), kinds, details));
    const std::string name = Quoted(measure.field());
    if (found.exists && !found.plain_number && !found.duration) {
      return BadAggregation(name + " is not a number\n  count its values with --by");
    }
    if (found.duration && measure.unit_ns() > 1) {
      return BadAggregation(name + " is in nanoseconds already\n  leave out its unit");
    }
    if (found.duration && found.plain_number && measure.unit_ns() == 0) {
      return BadAggregation(name + " is a duration in only some of the events\n  if it is " +
                            "nanoseconds in all, add :ns to its name");
    }
  }
  return details;
}

}  // namespace tracerd::aggregate

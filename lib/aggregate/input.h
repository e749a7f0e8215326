// Where an aggregation finds a name's value in one kind of event. Names mean what they do in a
// filter, and `probe` is the event's own name.

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "lib/aggregate/statistics.h"
#include "lib/event/batch_reader.h"
#include "lib/filter/filter.h"

namespace tracerd::aggregate {

// One event of a batch that has been read.
struct EventView {
  const v1::Batch& batch;
  const event::EventHead& head;
  const std::vector<event::ColumnView>& columns;
};

class Input {
 public:
  // What no event has.
  Input() = default;
  // `fields` must outlive it, and `leaves` are theirs.
  Input(const std::string& name, const std::string& probe, const event::Fields& fields,
        std::span<const event::Leaf> leaves);

  bool exists() const { return exists_; }
  // It is neither a struct nor an array.
  bool can_be_key() const { return is_probe_ || from_ != From::kNowhere; }
  bool is_number() const { return is_number_; }
  bool is_duration() const { return type_ != nullptr && type_->display() == v1::DISPLAY_DURATION; }
  const event::Details& details() const { return details_; }

  void AppendTo(const EventView& event, std::string& key);

  // Adds its value times `factor`. What is not a number counts as missing.
  void AddTo(const EventView& event, uint64_t factor, std::span<const double> bounds,
             Statistics& statistics) const;

 private:
  using From = filter::Term::From;

  void AppendCell(const EventView& event, std::string& key);
  void AppendNamed(const EventView& event, uint64_t bits, std::string& key);
  void AppendFact(const EventView& event, std::string& key) const;
  std::optional<uint32_t> NumberOfTask(const EventView& event) const;

  From from_ = From::kNowhere;
  uint32_t column_ = 0;
  const v1::Type* type_ = nullptr;  // of a column
  std::string fact_;                // as Task.missing names it, or the probe's name
  event::Details details_;
  bool exists_ = false;
  bool is_probe_ = false;
  bool is_number_ = false;
  bool is_named_ = false;                             // its keys are names, and not numbers
  absl::flat_hash_map<uint64_t, std::string> names_;  // as parts of keys, by value
};

// Refuses a name that fits none of these kinds of event, and gives the details that the others
// read. One that is unset has not resolved yet, and may turn out to have any field.
absl::StatusOr<event::Details> CheckNames(const v1::Aggregation& aggregation,
                                          std::span<const std::optional<event::Fields>> kinds);

}  // namespace tracerd::aggregate

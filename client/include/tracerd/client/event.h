// Events and their values.
//
// A Batch owns its data. An Event and a Value are small views that stay valid while any copy of
// their Batch lives. Reading them allocates nothing, and is safe from any number of threads.

#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tracerd/client/schema.h"
#include "tracerd/client/stack.h"
#include "tracerd/client/time.h"

namespace tracerd::client {

class Batch;

namespace internal {
struct BatchData;
struct FieldLayout;
struct TableData;
const BatchData& DataOf(const Batch& batch);
}  // namespace internal

struct Ancestor {
  uint32_t pid = 0;
  std::string comm;
};

// The thread that caused an event, as it was at that moment. Its text need not be UTF-8.
struct Task {
  uint32_t pid = 0;
  uint32_t tid = 0;
  std::string comm;

  // Only if named in Subscription::details.
  std::optional<uint32_t> ppid;
  std::optional<uint32_t> uid;
  std::optional<std::string> exe;
  std::vector<std::string> cmdline;
  std::vector<Ancestor> ancestors;  // the parent first
  std::optional<std::string> unit;  // these three are empty outside any
  std::optional<std::string> container;
  std::optional<std::string> pod;

  std::map<std::string, MissingReason> missing;  // members above that were wanted but not known
  std::vector<std::string> truncated;            // members above that were cut at their limit

  std::string host;  // Remote::address, if the daemon is remote
};

// The value of a field, or of one of its members or elements.
//
// An accessor gives nothing if the value is missing or of another kind, so a zero is always a zero.
class Value {
 public:
  const Type& type() const { return *type_; }

  // A struct or a list is never missing itself; its members may be.
  MissingReason missing() const { return missing_; }

  // Whether a string, bytes or an array was cut at the capture's limit.
  bool truncated() const { return truncated_; }

  // Any integer, enum, bool or pointer that fits the result.
  std::optional<int64_t> AsInt() const;
  std::optional<uint64_t> AsUint() const;
  std::optional<bool> AsBool() const;
  std::optional<double> AsDouble() const;
  // A string or bytes. A string need not be UTF-8.
  std::optional<std::string_view> AsBytes() const;
  // The enumerator, or the name under Display::kSymbolic, if one matches.
  std::optional<std::string_view> AsName() const;

  // Unchecked forms, for code that has looked at type() and missing(). A scalar's bits are
  // sign-extended for kInt and kEnum; a float has those of its own width.
  uint64_t bits() const { return bits_; }
  std::string_view bytes() const { return bytes_; }

  // The number of an array's elements, or of a struct's or list's members. Zero for other kinds.
  size_t size() const;
  // Requires index < size().
  Value operator[](size_t index) const;
  // A struct's member.
  std::optional<Value> Find(std::string_view name) const;

 private:
  friend class Event;
  explicit Value(const Type& type) : type_(&type) {}
  Value(const internal::FieldLayout& layout, const internal::TableData& table, uint32_t row);

  const Type* type_;
  uint64_t bits_ = 0;
  std::string_view bytes_;
  const internal::FieldLayout* layout_ = nullptr;
  const internal::TableData* table_ = nullptr;
  uint32_t row_ = 0;
  MissingReason missing_ = MissingReason::kNone;
  bool truncated_ = false;
};

// One hit of a probe or tracepoint.
class Event {
 public:
  const Schema& schema() const { return *schema_; }
  const std::string& probe() const { return schema_->probe; }
  const Task& task() const { return *task_; }
  Time time() const { return time_; }
  uint64_t mono_ns() const { return mono_ns_; }  // by CLOCK_MONOTONIC
  uint32_t cpu() const { return cpu_; }

  // Requires index < schema().fields.size().
  Value field(size_t index) const;
  // Compares names, so prefer field() where speed matters.
  std::optional<Value> Find(std::string_view name) const;

  // The name of a kernel address in a field with Display::kKernelSymbol, such as "vfs_read+0x1c".
  std::optional<std::string_view> Symbol(uint64_t address) const;

  // Null unless it is a sample or Subscription::stack asked for it.
  const Stack* stack() const { return stack_; }

  // Positions in Batch::schemas(), tasks() and stacks(), for work that is done once per batch.
  size_t schema_index() const { return schema_index_; }
  size_t task_index() const { return task_index_; }
  size_t stack_index() const { return stack_index_; }  // requires stack()

 private:
  friend class Batch;
  Event(const internal::BatchData& batch, size_t index);

  const internal::TableData* table_;
  const Schema* schema_;
  const Task* task_;
  const Stack* stack_;
  Time time_;
  uint64_t mono_ns_;
  uint32_t row_;
  uint16_t cpu_;
  uint16_t schema_index_;
  uint16_t task_index_;
  uint16_t stack_index_;
};

// Events in time order. Copies share their data.
class Batch {
 public:
  class Iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using value_type = Event;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    Iterator(const Batch& batch, size_t index) : batch_(&batch), index_(index) {}
    Event operator*() const { return (*batch_)[index_]; }
    Iterator& operator++() {
      ++index_;
      return *this;
    }
    Iterator operator++(int) { return {*batch_, index_++}; }
    bool operator==(const Iterator&) const = default;

   private:
    const Batch* batch_ = nullptr;
    size_t index_ = 0;
  };

  explicit Batch(std::shared_ptr<const internal::BatchData> data) : data_(std::move(data)) {}

  size_t size() const;
  // Requires index < size().
  Event operator[](size_t index) const { return {*data_, index}; }
  Iterator begin() const { return {*this, 0}; }
  Iterator end() const { return {*this, size()}; }

  // Those that this batch's events use. A schema keeps its address for the life of its stream.
  std::span<const Schema* const> schemas() const;
  std::span<const Task> tasks() const;
  std::span<const Stack> stacks() const;

 private:
  friend const internal::BatchData& internal::DataOf(const Batch& batch);

  std::shared_ptr<const internal::BatchData> data_;
};

}  // namespace tracerd::client

// A filter, bound to the fields of one kind of event.
//
// A comparison with a missing value is undecided, and so is an expression whose result depends on
// one: `false && undecided` is false, and `true || undecided` is true.

#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "lib/event/cell.h"
#include "lib/event/details.h"
#include "lib/event/schema.h"
#include "lib/spec/filter.h"
#include "tracerd/v1/event.pb.h"

namespace tracerd::filter {

struct Hit {
  const v1::Task& task;
  uint32_t cpu;
  std::span<const event::Cell> cells;
};

enum class Verdict { kFalse, kTrue, kUndecided };

// A node of the syntax tree, with its names looked up.
struct Term {
  // Where a kName or kMissing takes its value from.
  enum class From {
    kNowhere,
    kCell,
    kPid,
    kTid,
    kComm,
    kCpu,
    kPpid,
    kUid,
    kExe,
    kCmdline,
    kAncestors,
    kUnit,
    kContainer,
    kPod
  };
  enum class Type { kInteger, kFloat, kText, kOther };

  spec::FilterOp op = spec::FilterOp::kName;
  From from = From::kNowhere;
  Type type = Type::kInteger;
  uint32_t cell = 0;
  uint32_t cell_count = 0;  // over 1 only for missing() of a struct
  uint32_t size = 0;        // of a scalar cell, in bytes
  bool is_signed = false;
  std::string text;  // a string, or the path of a cell
  spec::WideInt integer = 0;
  double real = 0;
  std::vector<Term> operands;
};

struct Binding {
  Term root;
  event::Details details;  // the facts about the task that it reads
  // What could not be bound, by position in the text. Those parts are undecided.
  std::map<size_t, absl::Status> problems;
};

// A field's name wins over that of a fact about the task. `task.pid` and `fields.pid` say which.
Binding BindFilter(const spec::Filter& filter, const event::Fields& fields);

// Belongs to one thread.
class Filter {
 public:
  explicit Filter(Term root) : root_(std::move(root)) {}

  Verdict Judge(const Hit& hit) { return Test(root_, hit); }

 private:
  struct Value;

  Verdict Test(const Term& term, const Hit& hit);
  Verdict TestAncestors(const Term& term, const Hit& hit);
  Value Evaluate(const Term& term, const Hit& hit);
  Value ReadName(const Term& term, const Hit& hit);
  static Verdict Compare(spec::FilterOp op, const Value& left, const Value& right);

  Term root_;
  std::string cmdline_;
};

}  // namespace tracerd::filter

// Writes the leaves of a site's values as a fetch plan, with only the captures that they need.

#pragma once

#include <map>
#include <optional>
#include <string>

#include "lib/base/status.h"
#include "lib/symbols/values/value.h"
#include "tracerd/internal/plan.pb.h"

namespace tracerd::symbols::values {

struct StringCapture {
  bool unbounded = false;  // the kernel may look for a string's end
  bool spare = true;       // and a string's first bytes are captured too, in case it gets no room
};

class PlanBuilder {
 public:
  PlanBuilder(Graph& graph, StringCapture strings) : graph_(graph), strings_(strings) {}

  // Adds the next field. Returns the reason if all of it is missing at every hit.
  std::optional<v1::MissingReason> Add(const Value& value);

  void SetKey(Term stack, Term frame);

  // Fails if the plan passes a limit.
  absl::StatusOr<internal::FetchPlan> Finish() const;

 private:
  uint32_t AddNode(internal::Node node);
  uint32_t AddCapture(const internal::Capture& capture);
  internal::Capture CaptureAt(Graph::Direct place, internal::Shape shape, uint32_t size = 0) const;
  uint32_t Read(Term term, uint32_t size, bool is_signed);
  uint32_t Lower(Term term);
  uint32_t LowerScalar(Term term, const v1::Type& type);
  void AddRun(const Leaf& leaf, internal::LeafPlan& plan);
  bool IsCertain(Graph::Direct place, const Run& run) const;
  bool WantsText(Graph::Direct place, const Run& run) const;
  internal::Span SpanAt(Graph::Direct place, const Run& run, bool text);
  bool IsMissing(uint32_t node) const;

  Graph& graph_;
  StringCapture strings_;
  bool has_text_ = false;
  internal::FetchPlan plan_;
  std::map<Term, uint32_t> nodes_;
  std::map<std::string, uint32_t> captures_;
};

}  // namespace tracerd::symbols::values

#include "client/web/field_figures.h"

#include <algorithm>
#include <array>
#include <vector>

namespace tracerd::web {
namespace {

using client::Kind;

double NumberOf(const client::Value& value) {
  if (value.missing() != client::MissingReason::kNone) return NAN;
  if (value.type().kind == Kind::kFloat) return value.AsDouble().value_or(NAN);
  if (value.type().kind == Kind::kUint) return static_cast<double>(value.bits());
  return static_cast<double>(static_cast<int64_t>(value.bits()));
}

}  // namespace

bool IsQuantity(const client::Type& type) {
  return (type.kind == Kind::kInt || type.kind == Kind::kUint || type.kind == Kind::kFloat) &&
         (type.display == client::Display::kDefault || type.display == client::Display::kDuration);
}

void FieldFigures::Add(const client::Value& value) {
  const double number = NumberOf(value);
  if (!std::isfinite(number)) {
    ++missing_;
    return;
  }
  sketch_.Add(number);
  min_ = std::min(min_, number);
  max_ = std::max(max_, number);
  integers_ = integers_ && value.type().kind != Kind::kFloat;
}

void FieldFigures::Describe(tracectl::JsonObject& object) const {
  const uint64_t count = sketch_.count();
  object.Add("count", count).Add("missing", missing_);
  if (count == 0) return;
  const auto rank = [count](uint64_t percent) { return (count * percent + 99) / 100; };
  std::vector<double> at = sketch_.ValuesAt(std::array{rank(50), rank(90), rank(99)}, integers_);
  for (double& estimate : at) estimate = std::clamp(estimate, min_, max_);
  object.Add("min", min_).Add("p50", at[0]).Add("p90", at[1]).Add("p99", at[2]).Add("max", max_);
}

}  // namespace tracerd::web

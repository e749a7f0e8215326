// The quantiles of one numeric field, over one second.

#pragma once

#include <cmath>
#include <cstdint>

#include "client/tracectl/output/json.h"
#include "lib/aggregate/sketch.h"
#include "tracerd/client/event.h"

namespace tracerd::web {

// Whether a chart of it means something. That of an address, a flag or an enumerator does not.
bool IsQuantity(const client::Type& type);

class FieldFigures {
 public:
  // Requires IsQuantity(value.type()). NaN and the infinities count as missing.
  void Add(const client::Value& value);

  bool empty() const { return sketch_.count() == 0 && missing_ == 0; }
  void Describe(tracectl::JsonObject& object) const;

 private:
  aggregate::Sketch sketch_;
  double min_ = INFINITY;
  double max_ = -INFINITY;
  uint64_t missing_ = 0;
  bool integers_ = true;
};

}  // namespace tracerd::web

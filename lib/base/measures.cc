#include "lib/base/measures.h"

#include <cmath>

#include "absl/strings/numbers.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd {

absl::StatusOr<MeasuredField> ParseMeasuredField(std::string_view text) {
  const size_t colon = text.find(':');
  MeasuredField field{.name = std::string(text.substr(0, colon))};
  if (colon == std::string_view::npos) return field;
  const std::string unit(text.substr(colon + 1));
  if (unit != "ns" && unit != "us" && unit != "ms" && unit != "s") {
    return InvalidArgument("BAD_AGGREGATION",
                           Quoted(unit) + " is not a unit of time\n  use ns, us, ms or s");
  }
  ASSIGN_OR_RETURN(field.unit_ns, ParseDurationNs("1" + unit));
  return field;
}

absl::StatusOr<double> ParseBucketBound(std::string_view text) {
  if (double number = 0; absl::SimpleAtod(std::string(text), &number) && std::isfinite(number)) {
    return number;
  }
  // "10m" is minutes, and "10M" is a size.
  if (const auto ns = ParseDurationNs(text); ns.ok() && !text.ends_with('M')) {
    return static_cast<double>(*ns);
  }
  if (const auto bytes = ParseSize(text); bytes.ok()) return static_cast<double>(*bytes);
  return InvalidArgument(
      "BAD_AGGREGATION",
      Quoted(text) + " is not a number, a time such as 10ms, or a size such as 4KiB");
}

}  // namespace tracerd

#include "client/serve/json_lines.h"

#include <concepts>
#include <variant>

#include "client/tracectl/output/aggregate_json.h"
#include "client/tracectl/output/stream_records.h"

namespace tracerd::serve {

std::string_view JsonLines::Of(const client::Message& message) {
  lines_.Clear();
  std::visit(
      [this]<typename T>(const T& each) {
        if constexpr (std::same_as<T, client::Batch>) {
          events_->Append(each, lines_);
        } else if constexpr (std::same_as<T, client::Aggregate>) {
          lines_.Append(tracectl::Record(each, quote_int64_).Line());
        } else if constexpr (requires { tracectl::Record(each); }) {
          lines_.Append(tracectl::Record(each).Line());
        }
      },
      message);
  return lines_.view();
}

}  // namespace tracerd::serve

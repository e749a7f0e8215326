// What OTLP's logs and metrics share. The field numbers are those of opentelemetry-proto 1.x.

#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "client/serve/http.h"
#include "client/serve/wire.h"
#include "lib/base/text.h"
#include "tracerd/client/time.h"

namespace tracerd::serve {

// A whole export request. Several of them in a row are also one, as with any protocol buffer.
struct Parcel {
  std::string bytes;
  uint64_t items = 0;  // log records or data points
  uint64_t tells = 0;  // the lost items of which it is the report
};

inline uint64_t UnixNs(client::Time time) { return time.time_since_epoch().count(); }

// The fields of an AnyValue. An integer that int64 cannot hold is written as text.
template <typename T>
void WriteAny(Wire& wire, const T& value) {
  enum { kString = 1, kBool, kInt, kDouble };
  if constexpr (std::same_as<T, bool>) {
    wire.Varint(kBool, value);
  } else if constexpr (std::integral<T>) {
    if (std::in_range<int64_t>(value)) return wire.Varint(kInt, value);
    wire.Bytes(kString, std::to_string(value));
  } else if constexpr (std::floating_point<T>) {
    wire.Fixed(kDouble, value);
  } else if (IsUtf8(value)) {
    wire.Bytes(kString, value);
  } else {
    // One bad byte would have the collector refuse the whole request.
    wire.Bytes(kString, ToUtf8(value));
  }
}

// A KeyValue.
template <typename T>
void WriteAttribute(Wire& wire, uint32_t field, std::string_view key, const T& value) {
  wire.Message(field, [&] {
    wire.Bytes(1, key);
    wire.Message(2, [&] { WriteAny(wire, value); });
  });
}

// The attributes that name a daemon, with `declared` over them.
Pairs ResourceOf(const std::string& host, const Pairs& declared);

// The field of each item that `write_items` writes.
inline constexpr uint32_t kItemField = 2;

// A request of either kind, with one resource and one scope.
std::string WriteRequest(const Pairs& resource, const std::function<void(Wire&)>& write_items);

}  // namespace tracerd::serve

// JSON for every record but events, which have a faster way of their own.

#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tracerd/client/time.h"

namespace tracerd::tracectl {

// "2026-01-02T03:04:05.123456789Z".
std::string FormatTime(client::Time time);

// A value that is JSON already.
struct JsonText {
  std::string text;
};

// An object whose keys keep the order in which they are added.
class JsonObject {
 public:
  JsonObject() = default;
  // A record, which opens with its "type".
  explicit JsonObject(std::string_view type) { Add("type", type); }

  // `value` is text, a number, a bool, a time, a duration, a JsonObject, or a vector of those.
  template <typename T>
  JsonObject& Add(std::string_view key, const T& value) {
    members_ += (members_.empty() ? "" : ",") + Encode(key) + ":" + Encode(value);
    return *this;
  }

  // With `quoted` it is a string, since JavaScript would round it.
  JsonObject& AddInt64(std::string_view key, uint64_t number, bool quoted) {
    return quoted ? Add(key, std::to_string(number)) : Add(key, number);
  }

  // Leaves the key out if `value` is empty or zero.
  template <typename T>
  JsonObject& AddIfSet(std::string_view key, const T& value) {
    if constexpr (std::integral<T>) {
      return value == 0 ? *this : Add(key, value);
    } else {
      return value.empty() ? *this : Add(key, value);
    }
  }

  template <typename T>
  JsonObject& AddIfSet(std::string_view key, const std::optional<T>& value) {
    return value ? Add(key, *value) : *this;
  }

  bool empty() const { return members_.empty(); }
  // What is between the braces.
  const std::string& members() const { return members_; }
  std::string Text() const { return "{" + members_ + "}"; }
  std::string Line() const { return Text() + "\n"; }

 private:
  static std::string Encode(std::string_view text);
  static std::string Encode(client::Time time) { return Encode(FormatTime(time)); }
  static std::string Encode(double number);
  static std::string Encode(std::chrono::nanoseconds span) { return std::to_string(span.count()); }
  static std::string Encode(const JsonText& value) { return value.text; }
  static std::string Encode(const JsonObject& object) { return object.Text(); }

  template <std::integral T>
  static std::string Encode(T number) {
    if constexpr (std::same_as<T, bool>) {
      return number ? "true" : "false";
    } else {
      return std::to_string(number);
    }
  }

  template <typename T>
  static std::string Encode(const std::vector<T>& items) {
    std::string text;
    for (const T& item : items) text += (text.empty() ? "" : ",") + Encode(item);
    return "[" + text + "]";
  }

  std::string members_;
};

// `convert` applied to each of `items`.
template <typename T, typename Convert>
auto Map(const std::vector<T>& items, Convert convert) {
  std::vector<decltype(convert(items[0]))> result;
  result.reserve(items.size());
  for (const T& item : items) result.push_back(convert(item));
  return result;
}

}  // namespace tracerd::tracectl

// One event in the Common Trace Format 1.8: its bytes, and their declaration.
//
// CTF has no optional fields. So a missing value is left out, and events that differ in what they
// lack are of different classes with the same name.

#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tracerd/client/event.h"

namespace tracerd::tracectl {

// A string of CTF's metadata language.
std::string CtfQuoted(std::string_view text);

// Declares what the bytes of every event begin with, and the types that declarations use.
extern const std::string_view kCtfTypes;
extern const std::string_view kCtfCommonContext;

class CtfEvent {
 public:
  // Only with `declare` is declaration() made, which is slow.
  void Encode(const client::Event& event, bool declare);

  // All that follows the event's header.
  const std::string& bytes() const { return bytes_; }
  // Among events of one schema, equal if their declarations are.
  const std::string& shape() const { return shape_; }
  // The `fields` and `context` of its class.
  const std::string& declaration() const { return declaration_; }

 private:
  using Names = std::set<std::string>;

  void AddMember(const client::Value& value, std::string_view name, bool named, Names& taken);
  std::string AddValue(const client::Value& value, const std::string& name);
  std::string AddScalar(const client::Value& value);
  void AddString(std::string_view text);
  void AddContext(const client::Event& event);
  void AddList(std::string_view name, const std::vector<std::string>& texts);
  void Declare(std::string_view text);

  template <typename T>
  void AddNumber(T number) {
    bytes_.append(reinterpret_cast<const char*>(&number), sizeof number);
  }

  bool declare_ = false;
  std::string bytes_;
  std::string shape_;
  std::string declaration_;
  std::string path_;
  std::vector<std::string> missing_;
  std::vector<std::string> truncated_;
};

}  // namespace tracerd::tracectl

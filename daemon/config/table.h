// Reads one TOML table into typed values. Every error begins with its file and line.

#pragma once

#include <toml++/toml.h>

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/base/status.h"

namespace tracerd::config {

// A getter gives nothing for a key that is absent or wrong. Finish() reports the first error.
class Table {
 public:
  Table(const toml::table& table, std::string path) : table_(table), path_(std::move(path)) {}

  // "FILE:LINE" of a key, or of the table if it has no such key.
  std::string Origin(const std::string& key = "") const;

  std::optional<std::string> Text(const std::string& key);
  std::optional<std::string> Choice(const std::string& key,
                                    const std::vector<std::string>& choices);
  std::optional<bool> Flag(const std::string& key);
  std::optional<uint64_t> Number(const std::string& key);
  std::optional<uint64_t> Size(const std::string& key);
  std::optional<uint64_t> DurationNs(const std::string& key);
  // "10%", or infinity for "off".
  std::optional<double> Share(const std::string& key);
  // A list, or one value that stands for a list of one. Numbers are taken as text.
  std::vector<std::string> Texts(const std::string& key);

  // Has `read` read each table of [[key]], or the one of [key].
  void Tables(const std::string& key, const std::function<void(Table&)>& read);

  // Blames a key, or with "" the table, if `status` is an error.
  void Check(const std::string& key, const absl::Status& status);
  void Fail(const std::string& key, std::string_view cause);
  void Require(const std::string& key);

  // A key that no getter has asked for is an error, and comes before the others.
  absl::Status Finish() const;

 private:
  const toml::node* Find(const std::string& key);

  template <typename T>
  std::optional<T> Parse(const std::string& key, std::string_view example,
                         absl::StatusOr<T> (*parse)(std::string_view));

  const toml::table& table_;
  const std::string path_;
  std::set<std::string> asked_;
  absl::Status status_;
};

// `text` is the content of the file `path`.
absl::Status ReadToml(const std::string& text, const std::string& path,
                      const std::function<void(Table&)>& read);

}  // namespace tracerd::config

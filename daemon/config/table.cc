#include "daemon/config/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::config {
namespace {

absl::Status At(const std::string& path, uint32_t line, std::string_view cause) {
  return InvalidArgument("BAD_CONFIG", fmt::format("{}:{}: {}", Printable(path), line, cause));
}

std::optional<std::string> AsText(const toml::node& node) {
  if (node.is_integer()) return std::to_string(node.as_integer()->get());
  if (node.is_floating_point()) return fmt::format("{:f}", node.as_floating_point()->get());
  return node.value_exact<std::string>();
}

absl::StatusOr<double> ParseShare(std::string_view text) {
  if (text == "off") return INFINITY;
  double percent = 0;
  if (text.ends_with('%') &&
      absl::SimpleAtod(std::string(text.substr(0, text.size() - 1)), &percent) && percent > 0 &&
      std::isfinite(percent)) {
    return percent / 100;
  }
  return InvalidArgument("BAD_CONFIG",
                         Quoted(text) + " is not a share of one CPU, such as \"10%\", or \"off\"");
}

}  // namespace

std::string Table::Origin(const std::string& key) const {
  const toml::node* node = table_.get(key);
  return fmt::format("{}:{}", path_, (node != nullptr ? node : &table_)->source().begin.line);
}

const toml::node* Table::Find(const std::string& key) {
  asked_.insert(key);
  return table_.get(key);
}

void Table::Fail(const std::string& key, std::string_view cause) {
  status_.Update(InvalidArgument("BAD_CONFIG", fmt::format("{}: {}{}", Printable(Origin(key)),
                                                           key.empty() ? "" : key + ": ", cause)));
}

void Table::Check(const std::string& key, const absl::Status& status) {
  if (!status.ok()) Fail(key, MessageOf(status));
}

void Table::Require(const std::string& key) {
  if (Find(key) == nullptr) Fail("", "the key " + Quoted(key) + " is missing");
}

std::optional<std::string> Table::Text(const std::string& key) {
  const toml::node* node = Find(key);
  if (node == nullptr) return std::nullopt;
  std::optional<std::string> text = node->value_exact<std::string>();
  if (!text) Fail(key, "must be a string in quotes");
  // An empty value is most often an unset variable of a template, which must not widen a trace.
  if (text && Trim(*text).empty()) Fail(key, "is empty");
  return text;
}

std::optional<std::string> Table::Choice(const std::string& key,
                                         const std::vector<std::string>& choices) {
  const std::optional<std::string> text = Text(key);
  if (!text || std::ranges::count(choices, *text) != 0) return text;
  Fail(key, fmt::format("{} is not one of {}", Quoted(*text), Join(choices, ", ")));
  return std::nullopt;
}

std::optional<bool> Table::Flag(const std::string& key) {
  const toml::node* node = Find(key);
  if (node == nullptr) return std::nullopt;
  if (!node->is_boolean()) Fail(key, "must be true or false, without quotes");
  return node->value_exact<bool>();
}

std::optional<uint64_t> Table::Number(const std::string& key) {
  const toml::node* node = Find(key);
  if (node == nullptr) return std::nullopt;
  const int64_t number = node->value_exact<int64_t>().value_or(-1);
  if (number >= 0) return number;
  Fail(key, "must be a whole number, without quotes");
  return std::nullopt;
}

template <typename T>
std::optional<T> Table::Parse(const std::string& key, std::string_view example,
                              absl::StatusOr<T> (*parse)(std::string_view)) {
  const toml::node* node = Find(key);
  if (node == nullptr) return std::nullopt;
  const std::optional<std::string> text = AsText(*node);
  if (!text) {
    Fail(key, fmt::format("must be a value such as \"{}\"", example));
    return std::nullopt;
  }
  const absl::StatusOr<T> value = parse(Trim(*text));
  Check(key, value.status());
  return value.ok() ? std::optional(*value) : std::nullopt;
}

std::optional<uint64_t> Table::Size(const std::string& key) {
  return Parse(key, "64MiB", ParseSize);
}

std::optional<uint64_t> Table::DurationNs(const std::string& key) {
  return Parse(key, "10m", ParseDurationNs);
}

std::optional<double> Table::Share(const std::string& key) { return Parse(key, "10%", ParseShare); }

std::vector<std::string> Table::Texts(const std::string& key) {
  const toml::node* node = Find(key);
  std::vector<std::string> texts;
  const auto add = [&](const toml::node& one) {
    const std::string text(Trim(AsText(one).value_or("")));
    if (text.empty()) return Fail(key, "must be a string or a list of strings, none of them empty");
    texts.push_back(text);
  };
  if (node != nullptr && node->is_array()) {
    for (const toml::node& one : *node->as_array()) add(one);
    if (texts.empty()) Fail(key, "is empty");
  } else if (node != nullptr) {
    add(*node);
  }
  return texts;
}

void Table::Tables(const std::string& key, const std::function<void(Table&)>& read) {
  const toml::node* node = Find(key);
  const auto one = [&](const toml::node& inner) {
    if (!inner.is_table()) return Fail(key, fmt::format("must be a table, under [[{}]]", key));
    Table table(*inner.as_table(), path_);
    read(table);
    status_.Update(table.Finish());
  };
  if (node != nullptr && node->is_array()) {
    for (const toml::node& inner : *node->as_array()) one(inner);
  } else if (node != nullptr) {
    one(*node);
  }
}

absl::Status Table::Finish() const {
  const std::vector<std::string> known(asked_.begin(), asked_.end());
  for (const auto& [key, node] : table_) {
    if (asked_.contains(std::string(key.str()))) continue;
    std::string advice = DidYouMean(key.str(), known);
    if (advice.empty()) advice = "\n  the keys here are " + Join(known, ", ");
    return At(path_, key.source().begin.line, "unknown key " + Quoted(key.str()) + advice);
  }
  return status_;
}

absl::Status ReadToml(const std::string& text, const std::string& path,
                      const std::function<void(Table&)>& read) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    return At(path, 1, "the file is UTF-16\n  save it as UTF-8");
  }
  // The parser would keep a carriage return within a string of several lines.
  const std::string plain = absl::StrReplaceAll(text, {{"\r\n", "\n"}});
  try {
    const toml::table parsed = toml::parse(plain);
    Table table(parsed, path);
    read(table);
    return table.Finish();
  } catch (const toml::parse_error& error) {
    return At(path, error.source().begin.line, Printable(error.description()));
  }
}

}  // namespace tracerd::config

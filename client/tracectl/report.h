// The course of every verb that reads no stream: connect, make one call on each host, and print the
// results.

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/tracectl/connect.h"
#include "client/tracectl/output/output.h"
#include "client/tracectl/verb.h"

namespace tracerd::tracectl {

// Prints a verb's whole output, and gives the exit status.
absl::StatusOr<int> Print(const std::string& text);

// The text of an empty list, which is empty. Says "`what` match `globs`" on standard error.
std::string Nothing(const std::string& what, const std::vector<std::string>& globs = {},
                    const std::string& hint = "");

// Makes the call, and gives what will write its result as lines.
using Ask = std::function<absl::StatusOr<std::function<std::string()>>(const client::Client&)>;
absl::StatusOr<int> ReportAnswers(const Invocation& invocation, Needs needs, const Ask& ask);

// `call` takes a Client and gives a StatusOr; it runs on all hosts at once. `as_text` and `as_json`
// turn its value into lines.
template <typename Call, typename AsText, typename AsJson>
absl::StatusOr<int> Report(const Invocation& invocation, Needs needs, Call call, AsText as_text,
                           AsJson as_json) {
  return ReportAnswers(invocation, needs, [&](const client::Client& client) -> Ask::result_type {
    ASSIGN_OR_RETURN(auto result, call(client));
    return [&, result = std::move(result)]() -> std::string {
      return invocation.json ? as_json(result) : as_text(result);
    };
  });
}

// The same for a call that gives the names of what it has removed.
absl::StatusOr<int> ReportRemoved(
    const Invocation& invocation,
    const std::function<absl::StatusOr<std::vector<std::string>>(const client::Client&)>& call);

// The lines of `record(item)` for each of `items`.
template <typename Items, typename Record>
std::string Records(const Items& items, Record record) {
  std::string lines;
  for (const auto& item : items) lines += record(item).Line();
  return lines;
}

}  // namespace tracerd::tracectl

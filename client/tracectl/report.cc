#include "client/tracectl/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <future>

#include "client/tracectl/output/json.h"
#include "client/tracectl/progress.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

// "HOST: " while one of several hosts' results is being written, for Nothing() to say.
std::string& Speaker() {
  static std::string speaker;
  return speaker;
}

// Gives each JSON record the key "host", or each line of text a first column of `width`.
std::string Labelled(const std::string& lines, const std::string& host, bool json, size_t width) {
  if (host.empty() || (!json && width == 0)) return lines;
  const std::string key = "," + JsonObject().Add("host", host).members() + "}\n";
  std::string labelled;
  for (const std::string_view line : Split(lines, '\n')) {
    labelled += json ? std::string(line.substr(0, line.size() - 1)) + key
                     : fmt::format("{:<{}}  {}\n", host, width, line);
  }
  return labelled;
}

absl::StatusOr<int> ReportOne(const Invocation& invocation, const client::Client& client,
                              const Ask& ask) {
  ASSIGN_OR_RETURN(const auto write, [&] {
    const Progress progress(client);
    return ask(client);
  }());
  return Print(Labelled(write(), client.host(), invocation.json, 0));
}

absl::StatusOr<int> ReportMany(const Invocation& invocation,
                               const std::vector<client::Client>& clients, const Ask& ask) {
  std::vector<std::future<Ask::result_type>> answers;
  size_t width = 0;
  for (const client::Client& client : clients) {
    answers.push_back(std::async(std::launch::async, ask, client));
    width = std::max(width, client.host().size());
  }
  int exit_status = 0;
  for (size_t i = 0; i < clients.size(); ++i) {
    const Ask::result_type write = answers[i].get();
    Speaker() = clients[i].host() + ": ";
    std::string lines = write.ok() ? (*write)() : "";
    if (!write.ok()) {
      exit_status = kExitFailure;
      Say(Speaker() + MessageOf(write.status()));
      if (invocation.json) {
        lines = JsonObject("error")
                    .Add("reason", ReasonOf(write.status()))
                    .Add("message", MessageOf(write.status()))
                    .Line();
      }
    }
    RETURN_IF_ERROR(Print(Labelled(lines, clients[i].host(), invocation.json, width)).status());
  }
  return exit_status;
}

}  // namespace

absl::StatusOr<int> ReportAnswers(const Invocation& invocation, Needs needs, const Ask& ask) {
  ASSIGN_OR_RETURN(const std::vector<client::Client> clients, ConnectAll(invocation, needs));
  if (clients.size() > 1) return ReportMany(invocation, clients, ask);
  absl::StatusOr<int> status = ReportOne(invocation, clients[0], ask);
  if (!absl::IsPermissionDenied(status.status()) || needs != Needs::kAnyDaemon ||
      invocation.socket || !invocation.hosts.empty() || geteuid() == 0) {
    return status;
  }
  // Reading one's own files takes no right from the system's daemon.
  const absl::StatusOr<client::Client> own = StartPrivateDaemon();
  return own.ok() ? ReportOne(invocation, *own, ask) : status;
}

absl::StatusOr<int> Print(const std::string& text) {
  std::signal(SIGPIPE, SIG_IGN);
  const absl::Status status = Output().Write(text);
  if (!status.ok() && !Output::IsClosed(status)) return status;
  return 0;
}

std::string Nothing(const std::string& what, const std::vector<std::string>& globs,
                    const std::string& hint) {
  Say(Speaker() + what + (globs.empty() ? "" : " match " + Join(Map(globs, Quoted), " or ")) +
      (hint.empty() ? "" : "\n  " + hint));
  return "";
}

absl::StatusOr<int> ReportRemoved(
    const Invocation& invocation,
    const std::function<absl::StatusOr<std::vector<std::string>>(const client::Client&)>& call) {
  const auto as_text = [](const std::vector<std::string>& names) {
    std::string text;
    for (const std::string& name : names) text += "removed " + Printable(name) + "\n";
    return text;
  };
  const auto as_json = [](const std::vector<std::string>& names) {
    return Records(names,
                   [](const std::string& name) { return JsonObject("removed").Add("name", name); });
  };
  return Report(invocation, Needs::kRunningDaemon, call, as_text, as_json);
}

}  // namespace tracerd::tracectl

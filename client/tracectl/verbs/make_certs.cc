// tracectl make-certs

#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "client/tracectl/certificates.h"
#include "client/tracectl/hosts.h"
#include "client/tracectl/option_values.h"
#include "client/tracectl/output/json.h"
#include "client/tracectl/report.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
It writes ca.crt, server.crt and NAME.crt, each with its .key. A CA that is in DIR is used again.
A daemon needs ca.crt, server.crt and server.key. A client needs ca.crt, NAME.crt and NAME.key.
Whoever has ca.key can make any identity, so keep it off the traced machines.

Examples:
  tracectl make-certs tls --server web1.example.com 192.0.2.7 --client alice dashboard
  tracectl make-certs tls --client alice --days 30 --replace
)help";

constexpr int kAuthorityDays = 3650;
constexpr uint64_t kMostDays = 36500;
constexpr size_t kLongestClient = 64;  // X.509's limit on a common name
constexpr size_t kLongestHost = 253;

struct Settings {
  std::vector<std::string> servers;
  std::vector<std::string> clients;
  int days = 730;
  bool replace = false;
};

// By the name of their files, without the suffix.
using Pairs = std::vector<std::pair<std::string, KeyPair>>;

bool IsName(std::string_view text, std::string_view marks, size_t longest) {
  const auto allowed = [&](char c) {
    return absl::ascii_isalnum(c) || marks.find(c) != marks.npos;
  };
  return !text.empty() && text.size() <= longest && absl::ascii_isalnum(text[0]) &&
         std::ranges::all_of(text, allowed);
}

absl::StatusOr<std::string> ParseServer(std::string_view text) {
  const std::string name(text);
  if (IsIpAddress(name) ||
      IsName(text.substr(text.starts_with("*.") ? 2 : 0), ".-_", kLongestHost)) {
    return name;
  }
  return InvalidArgument("USAGE",
                         Quoted(text) + " is not a host name or an IP address without a port");
}

absl::StatusOr<std::string> ParseClient(std::string_view text) {
  if (text == "ca" || text == "server") {
    return InvalidArgument("USAGE", Quoted(text) + " is the name of another certificate's files");
  }
  if (IsName(text, ".-_@+", kLongestClient)) return std::string(text);
  return InvalidArgument("USAGE", Quoted(text) +
                                      " is not a name of up to 64 letters, digits and . - _ @ +, "
                                      "with a letter or digit first");
}

absl::StatusOr<uint64_t> ParseDays(std::string_view text) {
  return ParsePositive(text, "a number of days up to 36500", kMostDays);
}

bool Exists(const std::string& path) {
  struct stat about {};
  return lstat(path.c_str(), &about) == 0;
}

// A daemon that watches the file sees all of it or none.
absl::Status Save(const std::string& path, const std::string& text, mode_t mode, bool replace) {
  std::string temporary = path + ".XXXXXX";
  const UniqueFd file(mkostemp(temporary.data(), O_CLOEXEC));
  if (!file.valid()) return ErrnoError(errno, "cannot write " + Quoted(path));
  int error = WriteAll(file.get(), text);
  if (error == 0 && (fchmod(file.get(), mode) != 0 || fsync(file.get()) != 0 ||
                     (replace ? rename : link)(temporary.c_str(), path.c_str()) != 0)) {
    error = errno;
  }
  unlink(temporary.c_str());
  return error == 0 ? absl::OkStatus() : ErrnoError(error, "cannot write " + Quoted(path));
}

// Adds it to `made` if it is new.
absl::StatusOr<KeyPair> Authority(const std::string& stem, int days, Pairs& made) {
  KeyPair pair;
  if (!Exists(stem + ".crt") && !Exists(stem + ".key")) {
    ASSIGN_OR_RETURN(pair, MakeAuthority(std::max(days, kAuthorityDays)));
    return made.emplace_back(stem, pair).second;
  }
  const auto load = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(pair.certificate, ReadFile(stem + ".crt"));
    ASSIGN_OR_RETURN(pair.key, ReadFile(stem + ".key"));
    return CheckAuthority(pair);
  };
  RETURN_IF_ERROR(WithContext(load(), "cannot sign with the CA " + Quoted(stem + ".crt")));
  return pair;
}

absl::StatusOr<Pairs> MakeAll(const std::filesystem::path& folder, const Settings& settings) {
  Pairs made;
  ASSIGN_OR_RETURN(const KeyPair authority, Authority(folder / "ca", settings.days, made));
  if (!settings.servers.empty()) {
    ASSIGN_OR_RETURN(const KeyPair pair, IssueToServer(authority, settings.servers, settings.days));
    made.emplace_back(folder / "server", pair);
  }
  for (const std::string& name : settings.clients) {
    ASSIGN_OR_RETURN(const KeyPair pair, IssueToClient(authority, name, settings.days));
    made.emplace_back(folder / name, pair);
  }
  for (const auto& [stem, pair] : made) {
    for (const std::string& path : {stem + ".crt", stem + ".key"}) {
      if (settings.replace || !Exists(path)) continue;
      return Error(absl::StatusCode::kAlreadyExists, "FILE_EXISTS",
                   Quoted(path) + " exists, so nothing was written\n  renew it with --replace");
    }
  }
  return made;
}

absl::StatusOr<int> Run(const Invocation& invocation, const Settings& settings) {
  RETURN_IF_ERROR(RefuseHosts(invocation, "make-certs"));
  const std::string& folder = invocation.words[0];
  if (folder.empty()) return WithContext(EmptyValue(), "DIR");
  if (settings.servers.empty() && settings.clients.empty()) {
    return InvalidArgument(
        "USAGE", "make-certs needs --server or --client\n  see 'tracectl make-certs --help'");
  }
  ASSIGN_OR_RETURN(const Pairs made, MakeAll(folder, settings));
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return ErrnoError(error.value(), "cannot make the folder " + Quoted(folder));
  std::string lines;
  for (const auto& [stem, pair] : made) {
    const std::string certificate = stem + ".crt", key = stem + ".key";
    RETURN_IF_ERROR(Save(key, pair.key, 0600, settings.replace));
    RETURN_IF_ERROR(Save(certificate, pair.certificate, 0644, settings.replace));
    lines += invocation.json
                 ? JsonObject("certificate").Add("certificate", certificate).Add("key", key).Line()
                 : "wrote " + Printable(certificate) + " and " + Printable(key) + "\n";
  }
  return Print(lines);
}

}  // namespace

Verb MakeCertsVerb() {
  const auto settings = std::make_shared<Settings>();
  return {.name = "make-certs",
          .summary = "Make a CA and certificates, for tracerd --listen and tracectl --host",
          .words = {"DIR", 1, 1},
          .options = {ListOption("--server", "NAME-or-IP...", "All that clients call the daemon",
                                 settings->servers, ParseServer),
                      ListOption("--client", "NAME...", "A certificate for each of these",
                                 settings->clients, ParseClient),
                      {"--days", "N", "How long they are valid (730)",
                       Store(settings->days, ParseDays)},
                      Flag("--replace", "Replace certificates that exist, but never the CA",
                           settings->replace)},
          .notes = kNotes,
          .run = [settings](const Invocation& invocation) { return Run(invocation, *settings); }};
}

}  // namespace tracerd::tracectl

#include "client/tracectl/hosts.h"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/tracectl/option_values.h"
#include "lib/base/fd.h"

namespace tracerd::tracectl {
namespace {

namespace fs = std::filesystem;

absl::Status AddHost(std::string_view address, std::vector<std::string>& hosts) {
  RETURN_IF_ERROR(client::CheckAddress(std::string(address)));
  if (std::ranges::count(hosts, address) == 0) hosts.emplace_back(address);
  return absl::OkStatus();
}

// Windows' shells write UTF-16, in which an address is ASCII with a zero beside each character.
std::string WithoutEncoding(std::string text) {
  if (text.starts_with("\xef\xbb\xbf")) return text.substr(3);
  if (!text.starts_with("\xff\xfe") && !text.starts_with("\xfe\xff")) return text;
  const size_t low = text[0] == '\xff' ? 0 : 1;
  std::string narrow;
  for (size_t i = 2; i + 1 < text.size(); i += 2) {
    narrow += text[i + 1 - low] == '\0' ? text[i + low] : '?';
  }
  return narrow;
}

absl::Status ReadHosts(const std::string& path, std::vector<std::string>& hosts) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  const std::string text =
      absl::StrReplaceAll(WithoutEncoding(bytes), {{"\r\n", "\n"}, {"\r", "\n"}});
  size_t number = 0;
  bool names_one = false;
  for (const auto piece : absl::StrSplit(text, '\n')) {
    ++number;
    const std::string_view line(piece.data(), piece.size());
    const std::string_view address = Trim(line.substr(0, line.find('#')));
    if (address.empty()) continue;
    names_one = true;
    RETURN_IF_ERROR(
        WithContext(AddHost(address, hosts), fmt::format("{}:{}", Printable(path), number)));
  }
  // Otherwise the verb would run on this machine.
  return names_one ? absl::OkStatus() : InvalidArgument("USAGE", Quoted(path) + " names no host");
}

absl::StatusOr<std::chrono::milliseconds> ParseConnectTimeout(std::string_view text) {
  ASSIGN_OR_RETURN(const std::chrono::nanoseconds timeout, ParseDuration(text));
  if (timeout > std::chrono::hours(1)) return InvalidArgument("BAD_DURATION", "the most is 1h");
  return std::chrono::ceil<std::chrono::milliseconds>(timeout);
}

void Default(std::string& path, const char* variable, const std::string& otherwise) {
  const char* named = secure_getenv(variable);
  if (path.empty()) path = named != nullptr && *named != '\0' ? named : otherwise;
}

}  // namespace

std::vector<Option> HostOptions(Invocation& invocation) {
  client::Remote& remote = invocation.remote;
  const auto add = [&invocation](const std::string& list) -> absl::Status {
    if (Split(list, ',').empty()) return EmptyValue();
    for (const std::string_view address : Split(list, ',')) {
      RETURN_IF_ERROR(AddHost(Trim(address), invocation.hosts));
    }
    return absl::OkStatus();
  };
  const auto read = [&invocation](const std::string& path) {
    return ReadHosts(path, invocation.hosts);
  };
  return {{"--host", "HOST:PORT", "A remote daemon; with several, the verb runs on all", add, true},
          {"--hosts-file", "FILE", "Remote daemons, one to a line", read, true},
          {"--cert", "FILE", "Your certificate. Default: $TRACECTL_CERT",
           Store(remote.cert_file, Verbatim)},
          {"--key", "FILE", "Default: $TRACECTL_KEY, then the .key beside --cert",
           Store(remote.key_file, Verbatim)},
          {"--ca", "FILE", "Default: $TRACECTL_CA, then ca.crt beside --cert",
           Store(remote.ca_file, Verbatim)},
          Flag("--compress", "Have remote daemons compress streams", remote.compress),
          {"--connect-timeout", "TIME", "How long connecting to a host may take (5s)",
           Store(remote.connect_timeout, ParseConnectTimeout)},
          {"--retry-for", "TIME", "How long a stream tries to reach a host again (5m)",
           Store(remote.retry_for, ParseDurationOrZero)}};
}

absl::StatusOr<std::vector<client::Client>> RemoteClients(const Invocation& invocation) {
  client::Remote remote = invocation.remote;
  const std::string own_key = fs::path(remote.cert_file).replace_extension(".key");
  std::error_code ignored;
  // The environment's key is that of the environment's certificate.
  if (!remote.cert_file.empty() && remote.key_file.empty() && fs::exists(own_key, ignored)) {
    remote.key_file = own_key;
  }
  Default(remote.cert_file, "TRACECTL_CERT", "");
  if (remote.cert_file.empty()) {
    return InvalidArgument("USAGE",
                           "a remote daemon needs your certificate\n  name it with --cert or "
                           "TRACECTL_CERT; 'tracectl make-certs' makes one");
  }
  Default(remote.key_file, "TRACECTL_KEY", fs::path(remote.cert_file).replace_extension(".key"));
  Default(remote.ca_file, "TRACECTL_CA", fs::path(remote.cert_file).replace_filename("ca.crt"));
  client::SilenceGrpc();
  std::vector<client::Client> clients;
  for (const std::string& host : invocation.hosts) {
    remote.address = host;
    ASSIGN_OR_RETURN(client::Client client, client::Client::ConnectRemote(remote));
    clients.push_back(std::move(client));
  }
  return clients;
}

absl::Status RefuseHosts(const Invocation& invocation, const std::string& verb) {
  if (invocation.hosts.empty()) return absl::OkStatus();
  return InvalidArgument("USAGE", verb + " works on this machine's files, so it takes no --host");
}

std::string PathForHost(const Invocation& invocation, const std::string& path,
                        const std::string& host) {
  if (invocation.hosts.size() < 2 || path.empty()) return path;
  const std::string label = absl::StrReplaceAll(host, {{":", "_"}, {"[", ""}, {"]", ""}});
  fs::path result(path);
  return result.replace_filename(result.stem().string() + "." + label +
                                 result.extension().string());
}

}  // namespace tracerd::tracectl

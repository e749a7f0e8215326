#include "client/serve/serve.h"

#include <atomic>
#include <filesystem>
#include <mutex>

#include "client/serve/http_server.h"
#include "client/serve/site.h"
#include "client/serve/token.h"
#include "client/tracectl/hosts.h"
#include "client/tracectl/report.h"
#include "client/tracectl/watcher.h"

namespace tracerd::serve {
namespace {

using tracectl::JsonObject;

absl::StatusOr<std::optional<ServerTls>> LoadTls(const Settings& settings) {
  if (settings.tls_cert_file.empty()) return std::nullopt;
  std::string key_file = settings.tls_key_file;
  if (key_file.empty()) {
    key_file = std::filesystem::path(settings.tls_cert_file).replace_extension(".key");
  }
  ASSIGN_OR_RETURN(ServerTls tls, ServerTls::Load(settings.tls_cert_file, key_file));
  return tls;
}

// A token from a file is never printed, so that it stays out of logs.
absl::Status Announce(const tracectl::Invocation& invocation, const Settings& settings,
                      const Listener& listener, const std::string& token) {
  const bool has_tls = !settings.tls_cert_file.empty();
  Authority address = listener.address;
  if (listener.is_wildcard) address.host = HostName();
  const std::string url = (has_tls ? "https://" : "http://") + address.Text();
  const bool needs_token =
      !settings.metrics_only || !(listener.is_loopback || settings.public_metrics);
  const std::string link = url + (settings.metrics_only ? "/metrics" : "/") +
                           (needs_token && settings.token_file.empty() ? "?token=" + token : "");
  if (needs_token && !has_tls && !listener.is_loopback) {
    tracectl::Say("the token will cross the network in the clear\n  --tls-cert adds TLS");
  }
  const JsonObject ready = JsonObject("ready").Add("url", url).Add("link", link);
  return tracectl::Print(invocation.json ? ready.Line() : link + "\n").status();
}

// It serves without a daemon too, since that may start later.
void CheckDaemons(const Daemons& daemons, const std::atomic<bool>& stopping) {
  const Hosts hosts = daemons.all();
  const std::vector<absl::Status> results = daemons.AskEach(
      hosts, {[&] { return stopping.load(); }},
      [](size_t, const client::Client& client) { return client.GetStatus().status(); });
  for (size_t i = 0; i < hosts.size() && !stopping; ++i) daemons.Note(hosts[i], results[i]);
}

}  // namespace

absl::StatusOr<int> Serve(const tracectl::Invocation& invocation, const Settings& settings) {
  std::atomic<bool> stopping = false;
  const auto interrupted = [&](int signal, bool) {
    if (stopping.exchange(true)) tracectl::DieBy(signal);
  };
  ASSIGN_OR_RETURN(const auto watcher, tracectl::Watcher::Start(-1, {interrupted, [] {}, [] {}}));
  ASSIGN_OR_RETURN(const std::string token,
                   settings.token_file.empty() ? MakeToken() : ReadToken(settings.token_file));
  ASSIGN_OR_RETURN(const std::optional<ServerTls> tls, LoadTls(settings));
  if (!invocation.hosts.empty()) RETURN_IF_ERROR(tracectl::RemoteClients(invocation).status());
  ASSIGN_OR_RETURN(const Listener listener, Listen(settings.address));
  RETURN_IF_ERROR(Announce(invocation, settings, listener, token));

  const Daemons daemons(invocation);
  const std::jthread check([&] { CheckDaemons(daemons, stopping); });
  absl::Status failure;
  std::once_flag failed;
  std::optional<OtlpExport> otlp;
  if (settings.otlp.endpoint) {
    otlp.emplace(settings.otlp, daemons, [&](const absl::Status& status) {
      std::call_once(failed, [&] { failure = status; });
      stopping = true;
    });
  }
  const client::Subscription& start = settings.stream.subscription;
  Site site(
      {.metrics_only = settings.metrics_only,
       .public_metrics = settings.public_metrics || listener.is_loopback,
       .allow_probes = settings.allow_probes,
       .page_defaults =
           JsonObject().AddIfSet("exec", start.scope.file).AddIfSet("pids", start.target.pids),
       .add_own_metrics =
           [&](Families& families) {
             if (otlp) otlp->AddMetrics(families);
           }},
      Guard({token, listener.address, tls, settings.host_globs, settings.origins}), daemons);
  ServeHttp(
      listener, tls, [&](const Request& request) { return site.Answer(request); }, stopping);
  if (otlp) otlp->Finish();
  RETURN_IF_ERROR(failure);
  return 0;
}

}  // namespace tracerd::serve

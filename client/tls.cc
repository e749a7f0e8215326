#include "client/tls.h"

#include <fmt/format.h>
#include <netdb.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

#include "absl/strings/ascii.h"
#include "lib/base/fd.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::client::internal {
namespace {

struct Free {
  void operator()(addrinfo* list) const { freeaddrinfo(list); }
  void operator()(BIO* bio) const { BIO_free(bio); }
  void operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
  void operator()(GENERAL_NAMES* names) const { GENERAL_NAMES_free(names); }
  void operator()(SSL* session) const { SSL_free(session); }
  void operator()(SSL_CTX* context) const { SSL_CTX_free(context); }
  void operator()(X509* certificate) const { X509_free(certificate); }
};

template <typename T>
using Owned = std::unique_ptr<T, Free>;

Owned<BIO> Reading(const std::string& text) {
  return Owned<BIO>(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

std::string TextOf(BIO* bio) {
  std::string text(BIO_ctrl_pending(bio), '\0');
  BIO_read(bio, text.data(), static_cast<int>(text.size()));
  return text;
}

std::vector<Owned<X509>> Certificates(const std::string& text) {
  std::vector<Owned<X509>> all;
  const Owned<BIO> bio = Reading(text);
  while (X509* one = PEM_read_bio_X509(bio.get(), nullptr, nullptr, nullptr)) all.emplace_back(one);
  ERR_clear_error();
  return all;
}

Owned<EVP_PKEY> Key(const std::string& text) {
  const auto no_pass_phrase = [](char*, int, int, void*) { return -1; };
  return Owned<EVP_PKEY>(
      PEM_read_bio_PrivateKey(Reading(text).get(), nullptr, no_pass_phrase, nullptr));
}

std::string Issuer(const X509* certificate) {
  const Owned<BIO> bio(BIO_new(BIO_s_mem()));
  X509_NAME_print_ex(bio.get(), X509_get_issuer_name(certificate), 0, XN_FLAG_RFC2253);
  return Quoted(TextOf(bio.get()));
}

std::string NamesIn(const X509* certificate) {
  const Owned<GENERAL_NAMES> names(static_cast<GENERAL_NAMES*>(
      X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)));
  std::vector<std::string> texts;
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    const Owned<BIO> bio(BIO_new(BIO_s_mem()));
    GENERAL_NAME_print(bio.get(), sk_GENERAL_NAME_value(names.get(), i));
    const std::string text = TextOf(bio.get());
    texts.push_back(Quoted(text.substr(text.find(':') + 1)));
  }
  return texts.empty() ? "no host" : Join(texts, ", ");
}

// "expired on DATE" or "is not valid until DATE", or "" while it is valid.
std::string Untimely(const X509* certificate) {
  const bool expired = X509_cmp_current_time(X509_get0_notAfter(certificate)) < 0;
  if (!expired && X509_cmp_current_time(X509_get0_notBefore(certificate)) <= 0) return "";
  const Owned<BIO> bio(BIO_new(BIO_s_mem()));
  ASN1_TIME_print_ex(bio.get(), (expired ? X509_get0_notAfter : X509_get0_notBefore)(certificate),
                     ASN1_DTFLGS_ISO8601);
  return (expired ? "expired on " : "is not valid until ") + TextOf(bio.get());
}

absl::Status Refusal(std::string_view reason, const std::string& message) {
  return Error(absl::StatusCode::kUnauthenticated, reason, message);
}

absl::Status SplitAddress(TlsPeer& peer) {
  const std::string& address = peer.remote.address;
  const size_t colon = address.rfind(':');
  peer.host = address.substr(0, colon);
  peer.port = colon == address.npos ? "" : address.substr(colon + 1);
  const bool bracketed = peer.host.starts_with('[') && peer.host.ends_with(']');
  if (bracketed) peer.host = peer.host.substr(1, peer.host.size() - 2);
  const auto allowed = [&](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_' || (bracketed && c == ':');
  };
  if (!peer.host.empty() && std::ranges::all_of(peer.host, allowed) &&
      ParseInteger<uint16_t>(peer.port, 10).value_or(0) != 0) {
    return absl::OkStatus();
  }
  return InvalidArgument("BAD_ADDRESS",
                         Quoted(address) + " is not HOST:PORT, such as web1:7443 or [::1]:7443");
}

// Some editors begin a file with a byte order mark.
absl::StatusOr<std::string> ReadPem(const std::string& path, std::string_view what) {
  const absl::StatusOr<std::string> text = ReadFile(path);
  if (!text.ok()) return WithContext(text.status(), what);
  return text->substr(text->starts_with("\xef\xbb\xbf") ? 3 : 0);
}

absl::Status CheckFiles(const TlsPeer& peer) {
  const auto bad = [](const std::string& path, const std::string& fault) {
    return InvalidArgument("BAD_CERTIFICATE", Quoted(path) + " " + fault);
  };
  const Remote& files = peer.remote;
  const std::vector<Owned<X509>> chain = Certificates(peer.certificate);
  const Owned<EVP_PKEY> key = Key(peer.key);
  if (Certificates(peer.ca).empty()) return bad(files.ca_file, "holds no certificate in PEM form");
  if (chain.empty()) return bad(files.cert_file, "holds no certificate in PEM form");
  if (!key) return bad(files.key_file, "holds no key in PEM form without a pass phrase");
  if (X509_check_private_key(chain[0].get(), key.get()) != 1) {
    return bad(files.key_file, "is not the key of " + Quoted(files.cert_file));
  }
  return absl::OkStatus();
}

absl::StatusOr<UniqueFd> Dial(const TlsPeer& peer, std::chrono::milliseconds timeout) {
  const auto unreachable = [&](const std::string& cause, std::string_view reason = "UNREACHABLE") {
    return Error(absl::StatusCode::kUnavailable, reason,
                 "cannot connect to tracerd at " + peer.remote.address + ": " + cause);
  };
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(peer.host.c_str(), peer.port.c_str(), &wanted, &first)) {
    return unreachable(fmt::format("cannot look up its name ({})", gai_strerror(error)));
  }
  const Owned<addrinfo> list(first);
  const timeval limit{.tv_sec = timeout.count() / 1000, .tv_usec = timeout.count() % 1000 * 1000};
  int error = 0;
  for (const addrinfo* one = first; one != nullptr; one = one->ai_next) {
    UniqueFd fd(socket(one->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (fd.valid() && setsockopt(fd.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0 &&
        setsockopt(fd.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0 &&
        connect(fd.get(), one->ai_addr, one->ai_addrlen) == 0) {
      return fd;
    }
    error = errno;
  }
  if (error == EINPROGRESS) return NoAnswer(peer);
  if (error != ECONNREFUSED) return unreachable(std::generic_category().message(error));
  return unreachable("the connection was refused\n  start tracerd there with --listen",
                     kRefusedReason);
}

// It goes on past a bad certificate, so that the certificate can be described.
Owned<SSL> NewSession(const TlsPeer& peer) {
  const Owned<SSL_CTX> context(SSL_CTX_new(TLS_client_method()));
  if (!context) return nullptr;
  for (const Owned<X509>& authority : Certificates(peer.ca)) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context.get()), authority.get());
  }
  Owned<SSL> session(SSL_new(context.get()));
  if (!session) return nullptr;
  constexpr uint8_t kHttp2[] = {2, 'h', '2'};
  SSL_set_alpn_protos(session.get(), kHttp2, sizeof kHttp2);
  SSL_set1_host(session.get(), peer.host.c_str());
  SSL_set_bio(session.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_set_connect_state(session.get());
  const std::vector<Owned<X509>> chain = Certificates(peer.certificate);
  SSL_use_certificate(session.get(), chain[0].get());
  for (size_t i = 1; i < chain.size(); ++i) SSL_add1_chain_cert(session.get(), chain[i].get());
  SSL_use_PrivateKey(session.get(), Key(peer.key).get());
  return session;
}

enum class Outcome : uint8_t { kAccepted, kSilent, kBroken };

// Runs until the server's first byte of data, which shows that it has accepted us. The socket is
// not given to OpenSSL, whose writes could raise SIGPIPE.
Outcome Converse(SSL* session, int fd) {
  for (std::array<char, 4096> bytes{};;) {
    const int result = SSL_read(session, bytes.data(), 1);
    if (result > 0) return Outcome::kAccepted;
    if (SSL_get_error(session, result) != SSL_ERROR_WANT_READ) return Outcome::kBroken;
    // Who we are is not told to a server that has failed to prove who it is.
    if (SSL_get_verify_result(session) != X509_V_OK) return Outcome::kBroken;
    const std::string out = TextOf(SSL_get_wbio(session));
    send(fd, out.data(), out.size(), MSG_NOSIGNAL);
    const ssize_t count = TEMP_FAILURE_RETRY(recv(fd, bytes.data(), bytes.size(), 0));
    if (count <= 0) return count < 0 && errno == EAGAIN ? Outcome::kSilent : Outcome::kBroken;
    BIO_write(SSL_get_rbio(session), bytes.data(), static_cast<int>(count));
  }
}

absl::Status JudgeServer(const TlsPeer& peer, const X509* certificate, long verdict) {
  const std::string subject = "the certificate of " + peer.remote.address;
  if (const std::string fault = Untimely(certificate); !fault.empty()) {
    return Refusal("CERTIFICATE_EXPIRED", subject + " " + fault);
  }
  switch (verdict) {
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return Refusal("WRONG_NAME", fmt::format("{} is not for the name {}\n  it is for {}", subject,
                                               Quoted(peer.host), NamesIn(certificate)));
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_CERT_SIGNATURE_FAILURE:
      return Refusal("UNKNOWN_CA",
                     fmt::format("{} is from another CA than {}\n  its issuer is {}", subject,
                                 Quoted(peer.remote.ca_file), Issuer(certificate)));
    default:
      return Refusal("TLS_FAILED",
                     subject + " is not valid: " + X509_verify_cert_error_string(verdict));
  }
}

// gRPC hangs up without an alert that would say why.
absl::Status JudgeOurs(const TlsPeer& peer) {
  const std::vector<Owned<X509>> chain = Certificates(peer.certificate);
  const std::string refused = fmt::format("tracerd at {} refused the certificate {}",
                                          peer.remote.address, Quoted(peer.remote.cert_file));
  if (const std::string fault = Untimely(chain[0].get()); !fault.empty()) {
    return Refusal("CERTIFICATE_EXPIRED", refused + ", which " + fault);
  }
  if (X509_check_purpose(chain[0].get(), X509_PURPOSE_SSL_CLIENT, 0) != 1) {
    return Refusal("CERTIFICATE_REFUSED", refused + ", which is not made for a client");
  }
  return Refusal("CERTIFICATE_REFUSED",
                 refused + "\n  the daemon may trust another CA than " + Issuer(chain[0].get()));
}

}  // namespace

absl::StatusOr<TlsPeer> LoadTlsPeer(const Remote& remote) {
  TlsPeer peer{.remote = remote};
  RETURN_IF_ERROR(SplitAddress(peer));
  ASSIGN_OR_RETURN(peer.certificate, ReadPem(remote.cert_file, "the client's certificate"));
  ASSIGN_OR_RETURN(peer.key, ReadPem(remote.key_file, "the client's key"));
  ASSIGN_OR_RETURN(peer.ca, ReadPem(remote.ca_file, "the CA's certificate"));
  const absl::Status status = CheckFiles(peer);
  ERR_clear_error();
  RETURN_IF_ERROR(status);
  return peer;
}

absl::Status Diagnose(const TlsPeer& peer, std::chrono::milliseconds timeout) {
  ASSIGN_OR_RETURN(const UniqueFd fd, Dial(peer, timeout));
  const Owned<SSL> session = NewSession(peer);
  if (!session) return Refusal("TLS_FAILED", "OpenSSL cannot start a session");
  const Outcome outcome = Converse(session.get(), fd.get());
  ERR_clear_error();
  const X509* certificate = SSL_get0_peer_certificate(session.get());
  const long verdict = SSL_get_verify_result(session.get());
  if (certificate != nullptr && verdict != X509_V_OK)
    return JudgeServer(peer, certificate, verdict);
  if (outcome == Outcome::kAccepted) return absl::OkStatus();
  if (outcome == Outcome::kSilent) return NoAnswer(peer);
  if (certificate != nullptr) return JudgeOurs(peer);
  return Error(absl::StatusCode::kUnavailable, "TLS_FAILED",
               peer.remote.address + " did not answer with TLS\n  is that the port of tracerd?");
}

absl::Status NoAnswer(const TlsPeer& peer) {
  return Error(absl::StatusCode::kDeadlineExceeded, "NO_ANSWER",
               "tracerd at " + peer.remote.address +
                   " did not answer in time\n  it may be stopped, or the network may drop packets");
}

}  // namespace tracerd::client::internal

absl::Status tracerd::client::CheckAddress(const std::string& address) {
  internal::TlsPeer peer{.remote = {.address = address}};
  return internal::SplitAddress(peer);
}

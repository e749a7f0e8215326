#include "client/tracectl/certificates.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <memory>

#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

// A machine whose clock is a little behind must accept a new certificate.
constexpr long kBackdateSeconds = 3600;
constexpr int kSerialBits = 127;

struct Free {
  void operator()(BIGNUM* number) const { BN_free(number); }
  void operator()(BIO* bio) const { BIO_free(bio); }
  void operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
  void operator()(X509* certificate) const { X509_free(certificate); }
  void operator()(X509_EXTENSION* extension) const { X509_EXTENSION_free(extension); }
};

template <typename T>
using Owned = std::unique_ptr<T, Free>;

struct Signer {
  Owned<X509> certificate;
  Owned<EVP_PKEY> key;
};

using Extensions = std::vector<std::pair<int, std::string>>;

absl::Status Failure() {
  const char* cause = ERR_reason_error_string(ERR_get_error());
  return Error(absl::StatusCode::kInternal, "TLS_FAILED",
               fmt::format("cannot make a certificate: {}", cause != nullptr ? cause : "unknown"));
}

Owned<BIO> Reading(const std::string& text) {
  return Owned<BIO>(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

std::string TextOf(const Owned<BIO>& bio) {
  char* data = nullptr;
  const long size = BIO_get_mem_data(bio.get(), &data);
  return {data, static_cast<size_t>(size)};
}

absl::StatusOr<Signer> Parse(const KeyPair& pair) {
  Signer signer;
  signer.certificate.reset(
      PEM_read_bio_X509(Reading(pair.certificate).get(), nullptr, nullptr, nullptr));
  // OpenSSL asks on the terminal for the pass phrase of a key that has one.
  signer.key.reset(PEM_read_bio_PrivateKey(Reading(pair.key).get(), nullptr, nullptr, nullptr));
  if (!signer.certificate) return InvalidArgument("BAD_CA", "its certificate is not in PEM form");
  if (!signer.key) return InvalidArgument("BAD_CA", "its key is not in PEM form, or is locked");
  return signer;
}

bool AddExtensions(X509* certificate, X509* issuer, const Extensions& extensions) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  for (const auto& [nid, value] : extensions) {
    const Owned<X509_EXTENSION> made(X509V3_EXT_nconf_nid(nullptr, &context, nid, value.c_str()));
    if (!made || X509_add_ext(certificate, made.get(), -1) != 1) return false;
  }
  return true;
}

bool Describe(X509* certificate, const std::string& name, int days) {
  const Owned<BIGNUM> serial(BN_new());
  return serial && BN_rand(serial.get(), kSerialBits, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
         BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) != nullptr &&
         X509_set_version(certificate, X509_VERSION_3) == 1 &&
         X509_gmtime_adj(X509_getm_notBefore(certificate), -kBackdateSeconds) != nullptr &&
         X509_time_adj_ex(X509_getm_notAfter(certificate), days, 0, nullptr) != nullptr &&
         X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName,
                                    MBSTRING_UTF8, reinterpret_cast<const uint8_t*>(name.c_str()),
                                    -1, -1, 0) == 1;
}

// Without `signer`, it signs itself.
absl::StatusOr<KeyPair> Make(const Signer* signer, const std::string& name, int days,
                             Extensions extensions) {
  const Owned<EVP_PKEY> key(EVP_EC_gen("P-256"));
  const Owned<X509> made(X509_new());
  const Owned<BIO> certificate_text(BIO_new(BIO_s_mem())), key_text(BIO_new(BIO_s_mem()));
  if (!key || !made || !certificate_text || !key_text) return Failure();
  X509* issuer = signer != nullptr ? signer->certificate.get() : made.get();
  extensions.emplace_back(NID_subject_key_identifier, "hash");
  if (signer != nullptr) extensions.emplace_back(NID_authority_key_identifier, "keyid,issuer");
  const bool done =
      Describe(made.get(), name, days) && X509_set_pubkey(made.get(), key.get()) == 1 &&
      X509_set_issuer_name(made.get(), X509_get_subject_name(issuer)) == 1 &&
      AddExtensions(made.get(), issuer, extensions) &&
      X509_sign(made.get(), signer != nullptr ? signer->key.get() : key.get(), EVP_sha256()) > 0 &&
      PEM_write_bio_X509(certificate_text.get(), made.get()) == 1 &&
      PEM_write_bio_PrivateKey(key_text.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) ==
          1;
  if (!done) return Failure();
  return KeyPair{TextOf(certificate_text), TextOf(key_text)};
}

absl::StatusOr<KeyPair> Issue(const KeyPair& authority, const std::string& name, int days,
                              Extensions extensions) {
  ASSIGN_OR_RETURN(const Signer signer, Parse(authority));
  extensions.emplace_back(NID_basic_constraints, "critical,CA:FALSE");
  extensions.emplace_back(NID_key_usage, "critical,digitalSignature");
  return Make(&signer, name, days, std::move(extensions));
}

}  // namespace

absl::StatusOr<KeyPair> MakeAuthority(int days) {
  // Two CAs of one name could not be told apart in an error, or in a file that holds both.
  uint32_t mark = 0;
  if (RAND_bytes(reinterpret_cast<uint8_t*>(&mark), sizeof mark) != 1) return Failure();
  return Make(nullptr, fmt::format("tracerd CA {:08x}", mark), days,
              {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
               {NID_key_usage, "critical,keyCertSign,cRLSign"}});
}

absl::Status CheckAuthority(const KeyPair& authority) {
  ASSIGN_OR_RETURN(const Signer signer, Parse(authority));
  X509* certificate = signer.certificate.get();
  if (X509_check_ca(certificate) == 0) return InvalidArgument("BAD_CA", "it is not a CA");
  if (X509_check_private_key(certificate, signer.key.get()) != 1) {
    return InvalidArgument("BAD_CA", "its key belongs to another certificate");
  }
  if (X509_cmp_current_time(X509_get0_notAfter(certificate)) <= 0) {
    return InvalidArgument("BAD_CA", "it has expired\n  make a new one in an empty folder");
  }
  return absl::OkStatus();
}

absl::StatusOr<KeyPair> IssueToServer(const KeyPair& authority,
                                      const std::vector<std::string>& names, int days) {
  std::vector<std::string> entries;
  entries.reserve(names.size());
  for (const std::string& name : names) {
    entries.push_back((IsIpAddress(name) ? "IP:" : "DNS:") + name);
  }
  return Issue(authority, "tracerd server", days,
               {{NID_ext_key_usage, "serverAuth"}, {NID_subject_alt_name, Join(entries, ",")}});
}

absl::StatusOr<KeyPair> IssueToClient(const KeyPair& authority, const std::string& name, int days) {
  return Issue(authority, name, days, {{NID_ext_key_usage, "clientAuth"}});
}

bool IsIpAddress(const std::string& text) {
  in6_addr address{};
  return inet_pton(AF_INET, text.c_str(), &address) == 1 ||
         inet_pton(AF_INET6, text.c_str(), &address) == 1;
}

}  // namespace tracerd::tracectl

#include "daemon/rpc/certificates.h"

#include <openssl/pem.h>
#include <openssl/x509.h>
#include <spdlog/spdlog.h>

#include <memory>

#include "lib/base/fd.h"
#include "lib/base/text.h"

namespace tracerd::rpc {
namespace {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

template <typename T>
absl::StatusOr<Owned<T>> ReadPem(const std::string& path, std::string_view what,
                                 T* (*read)(BIO*, T**, pem_password_cb*, void*), void (*free)(T*)) {
  const absl::StatusOr<std::string> text = ReadFile(path);
  if (!text.ok()) {
    return FailedPrecondition("BAD_CERTIFICATE", MessageOf(text.status()) +
                                                     "\n  `tracectl make-certs` makes a first set");
  }
  const Owned<BIO> input(BIO_new_mem_buf(text->data(), static_cast<int>(text->size())),
                         BIO_free_all);
  const auto no_password = [](char*, int, int, void*) { return -1; };
  Owned<T> object(read(input.get(), nullptr, no_password, nullptr), free);
  if (object != nullptr) return object;
  return FailedPrecondition("BAD_CERTIFICATE",
                            fmt::format("{} holds no {} in PEM form", Quoted(path), what));
}

}  // namespace

absl::Status Check(const CertificateFiles& files) {
  RETURN_IF_ERROR(ReadPem(files.ca, "certificate", PEM_read_bio_X509, X509_free).status());
  ASSIGN_OR_RETURN(const auto certificate,
                   ReadPem(files.certificate, "certificate", PEM_read_bio_X509, X509_free));
  ASSIGN_OR_RETURN(const auto key, ReadPem(files.key, "unencrypted private key",
                                           PEM_read_bio_PrivateKey, EVP_PKEY_free));
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    return FailedPrecondition(
        "BAD_CERTIFICATE", Quoted(files.key) + " is not the key of " + Quoted(files.certificate));
  }
  // Local tracing goes on, and a new certificate is picked up without a restart.
  if (X509_cmp_current_time(X509_get0_notAfter(certificate.get())) < 0) {
    spdlog::error("{} has expired, so clients will refuse it", Quoted(files.certificate));
  }
  return absl::OkStatus();
}

}  // namespace tracerd::rpc

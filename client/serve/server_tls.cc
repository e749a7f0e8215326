#include "client/serve/server_tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "lib/base/fd.h"
#include "lib/base/text.h"

namespace tracerd::serve {
namespace {

absl::Status Bad(const std::string& message) {
  ERR_clear_error();
  return InvalidArgument("BAD_CERTIFICATE",
                         message + "\n  'tracectl make-certs DIR --server NAME' makes a pair");
}

}  // namespace

absl::StatusOr<ServerTls> ServerTls::Load(const std::string& cert_file,
                                          const std::string& key_file) {
  // OpenSSL would not say why it cannot open a file.
  for (const std::string& path : {cert_file, key_file}) {
    RETURN_IF_ERROR(OpenFile(path, O_RDONLY).status());
  }
  ServerTls tls;
  tls.context_.reset(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* context = tls.context();
  if (context == nullptr) return Bad("cannot set up TLS");
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE);
  // Otherwise it would ask the terminal for a pass phrase.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(context, cert_file.c_str()) != 1) {
    return Bad(Quoted(cert_file) + " holds no usable certificate in PEM");
  }
  if (SSL_CTX_use_PrivateKey_file(context, key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    return Bad(Quoted(key_file) + " is not the key of " + Quoted(cert_file) +
               ", in PEM and with no pass phrase");
  }
  return tls;
}

bool ServerTls::IsValidFor(std::string_view host_name) const {
  return !host_name.empty() && X509_check_host(SSL_CTX_get0_certificate(context()),
                                               host_name.data(), host_name.size(), 0, nullptr) == 1;
}

}  // namespace tracerd::serve

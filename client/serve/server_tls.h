// The certificate with which serve speaks HTTPS.

#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>
#include <string_view>

#include "lib/base/status.h"

namespace tracerd::serve {

class ServerTls {
 public:
  // Both are PEM files, which are read once. Intermediate certificates may follow the first.
  static absl::StatusOr<ServerTls> Load(const std::string& cert_file, const std::string& key_file);

  SSL_CTX* context() const { return context_.get(); }
  bool IsValidFor(std::string_view host_name) const;

 private:
  std::shared_ptr<SSL_CTX> context_;
};

}  // namespace tracerd::serve

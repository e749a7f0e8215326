// The daemon's certificate, key and CA, which it checks before it relies on them.

#pragma once

#include <string>

#include "lib/base/status.h"

namespace tracerd::rpc {

struct CertificateFiles {
  explicit CertificateFiles(const std::string& folder)
      : ca(folder + "/ca.crt"), certificate(folder + "/server.crt"), key(folder + "/server.key") {}

  std::string ca;
  std::string certificate;
  std::string key;
};

// gRPC would start with bad ones too, and only fail each handshake.
absl::Status Check(const CertificateFiles& files);

}  // namespace tracerd::rpc

// X.509 certificates for mutual TLS, on OpenSSL's libcrypto. Keys are ECDSA P-256.

#pragma once

#include <string>
#include <vector>

#include "lib/base/status.h"

namespace tracerd::tracectl {

// Both in PEM.
struct KeyPair {
  std::string certificate;
  std::string key;
};

absl::StatusOr<KeyPair> MakeAuthority(int days);

// Fails unless it is a CA that is valid now, with its own key.
absl::Status CheckAuthority(const KeyPair& authority);

// `names` are host names and IP addresses. A client cannot use it.
absl::StatusOr<KeyPair> IssueToServer(const KeyPair& authority,
                                      const std::vector<std::string>& names, int days);

// `name` is its common name. A server cannot use it.
absl::StatusOr<KeyPair> IssueToClient(const KeyPair& authority, const std::string& name, int days);

bool IsIpAddress(const std::string& text);

}  // namespace tracerd::tracectl

#include "client/serve/token.h"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <sys/random.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "absl/strings/ascii.h"
#include "lib/base/fd.h"
#include "lib/base/text.h"

namespace tracerd::serve {
namespace {

constexpr size_t kShortest = 16;
constexpr size_t kLongest = 1024;

using Digest = std::array<unsigned char, 32>;

Digest Hmac(std::string_view key, std::string_view text) {
  Digest digest{};
  // Digests of zeros would all be equal, and so let anyone in.
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data(),
           nullptr) == nullptr) {
    std::abort();
  }
  return digest;
}

// Those of a bearer token in RFC 6750.
bool IsTokenCharacter(char c) {
  return absl::ascii_isalnum(c) || std::string_view("-._~+/=").find(c) != std::string_view::npos;
}

}  // namespace

absl::StatusOr<std::string> MakeToken() {
  std::array<unsigned char, 24> bytes{};
  if (getentropy(bytes.data(), bytes.size()) != 0) return ErrnoError(errno, "cannot make a token");
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

absl::StatusOr<std::string> ReadToken(const std::string& path) {
  ASSIGN_OR_RETURN(const UniqueFd file, OpenFile(path, O_RDONLY | O_NOCTTY));
  // It may be a pipe, or a device with no end.
  std::string text;
  for (std::array<char, kLongest> block; text.size() < 2 * kLongest;) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), block.data(), block.size()));
    if (count < 0) return ErrnoError(errno, "cannot read " + Quoted(path));
    if (count == 0) break;
    text.append(block.data(), count);
  }
  const std::string_view token = Trim(text);
  if (token.size() >= kShortest && token.size() <= kLongest &&
      std::ranges::all_of(token, IsTokenCharacter)) {
    return std::string(token);
  }
  return InvalidArgument(
      "BAD_TOKEN", fmt::format("{} does not hold a token of {} to {} letters, digits and -._~+/=\n"
                               "  'openssl rand -hex 24' makes one",
                               Quoted(path), kShortest, kLongest));
}

bool IsSameSecret(std::string_view one, std::string_view other) {
  constexpr std::string_view kKey = "compare";
  return CRYPTO_memcmp(Hmac(kKey, one).data(), Hmac(kKey, other).data(), sizeof(Digest)) == 0;
}

std::string DerivedSecret(std::string_view token, std::string_view purpose) {
  return fmt::format("{:02x}", fmt::join(Hmac(token, purpose), ""));
}

}  // namespace tracerd::serve

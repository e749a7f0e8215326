#include "daemon/kernel/users.h"

#include <fmt/format.h>
#include <grp.h>
#include <pwd.h>
#include <sys/socket.h>

#include <array>
#include <optional>

#include "lib/base/fd.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::kernel {
namespace {

using AccountBuffer = std::array<char, 16384>;

// Where no login set the audit id, as in a container, sudo still says who called it.
std::optional<std::string> SudoUser(uint32_t pid) {
  constexpr std::string_view kVariable = "SUDO_USER=";
  const std::string environment = ReadFile(fmt::format("/proc/{}/environ", pid)).value_or("");
  for (const std::string_view entry : Split(environment, '\0')) {
    if (entry.starts_with(kVariable)) return Printable(entry.substr(kVariable.size()));
  }
  return std::nullopt;
}

}  // namespace

std::string UserName(uint32_t uid) {
  AccountBuffer buffer;
  passwd account{};
  passwd* found = nullptr;
  getpwuid_r(uid, &account, buffer.data(), buffer.size(), &found);
  return found != nullptr ? ToUtf8(account.pw_name) : std::to_string(uid);
}

absl::StatusOr<uint32_t> FindUser(const std::string& user) {
  AccountBuffer buffer;
  passwd account{};
  passwd* found = nullptr;
  getpwnam_r(user.c_str(), &account, buffer.data(), buffer.size(), &found);
  if (found != nullptr) return account.pw_uid;
  if (const auto uid = ParseInteger<uint32_t>(user)) return *uid;
  return NotFound("UNKNOWN_USER", "no user " + Quoted(user));
}

std::optional<uint32_t> FindGroup(const std::string& name) {
  constexpr size_t kMaxBytes = size_t{16} << 20;
  group entry{};
  group* found = nullptr;
  std::vector<char> buffer(sizeof(AccountBuffer));
  while (getgrnam_r(name.c_str(), &entry, buffer.data(), buffer.size(), &found) == ERANGE &&
         buffer.size() < kMaxBytes) {
    buffer.resize(2 * buffer.size());
  }
  return found != nullptr ? std::optional(entry.gr_gid) : std::nullopt;
}

std::vector<uint32_t> PeerGroups(int socket) {
  socklen_t size = 0;
  getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, nullptr, &size);  // fails, and gives the size
  std::vector<uint32_t> groups(size / sizeof(gid_t));
  if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0) groups.clear();
  return groups;
}

std::string LoginUser(uint32_t pid, uint32_t uid) {
  const auto login_uid =
      ParseInteger<uint32_t>(ReadFile(fmt::format("/proc/{}/loginuid", pid)).value_or(""));
  if (login_uid && *login_uid != UINT32_MAX) return UserName(*login_uid);
  // Anyone can set a variable, so only root is believed.
  return (uid == 0 ? SudoUser(pid) : std::nullopt).value_or(UserName(uid));
}

}  // namespace tracerd::kernel

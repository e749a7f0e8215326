#include "daemon/kernel/file_alarm.h"

#include <poll.h>
#include <sys/inotify.h>
#include <sys/signalfd.h>

#include <array>
#include <csignal>

#include "daemon/kernel/file_version.h"
#include "lib/base/bytes.h"
#include "lib/base/clock.h"

namespace tracerd::kernel {

FileAlarm::FileAlarm() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGIO);
  signals_.Reset(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

void FileAlarm::Watch(const UniqueFd* root, const std::string& path) {
  if (!inotify_.valid()) inotify_.Reset(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  const auto add = [&](const std::string& name, uint32_t mask) {
    const UniqueFd file = LookUp(root, name);
    next_.descriptors.insert(inotify_add_watch(inotify_.get(), PathOfFd(file.get()).c_str(), mask));
  };
  const size_t slash = path.rfind('/');
  add(path, IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_MOVE_SELF);
  add(path.substr(0, slash + 1), IN_CREATE | IN_DELETE | IN_MOVE | IN_MOVE_SELF);
  next_.names.insert(path.substr(slash + 1));
}

void FileAlarm::Commit() {
  for (const int descriptor : current_.descriptors) {
    if (!next_.descriptors.contains(descriptor)) inotify_rm_watch(inotify_.get(), descriptor);
  }
  current_ = std::exchange(next_, {});
}

bool FileAlarm::ReadEvents() {
  bool matters = false;
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = read(inotify_.get(), buffer.data(), buffer.size())) > 0;) {
    for (ByteCursor cursor(std::string_view(buffer.data(), size)); !cursor.rest().empty();) {
      cursor.Take(offsetof(inotify_event, len));
      const std::string name(UpToNul(cursor.Take(cursor.Read<uint32_t>())));
      matters = matters || name.empty() || current_.names.contains(name);
    }
  }
  return matters;
}

bool FileAlarm::Wait(int timeout_ms) {
  const uint64_t deadline_ns = MonotonicNs() + timeout_ms * kNsPerMs;
  for (uint64_t now_ns = MonotonicNs(); now_ns < deadline_ns; now_ns = MonotonicNs()) {
    std::array<pollfd, 3> fds = {
        {{wakeup_.fd(), POLLIN, 0}, {signals_.get(), POLLIN, 0}, {inotify_.get(), POLLIN, 0}}};
    poll(fds.data(), fds.size(), static_cast<int>((deadline_ns - now_ns) / kNsPerMs) + 1);
    bool woken = fds[0].revents != 0;
    if (woken) wakeup_.Clear();
    signalfd_siginfo signal{};
    if (fds[1].revents != 0) woken |= read(signals_.get(), &signal, sizeof signal) > 0;
    if (fds[2].revents != 0) woken |= ReadEvents();
    if (woken) return true;
  }
  return false;
}

}  // namespace tracerd::kernel

#include "daemon/kernel/cpus.h"

#include <linux/netlink.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::kernel {
namespace {

std::vector<uint32_t> ReadCpuList(const std::string& name, int sysconf_name) {
  auto cpus = ParseCpuList(Trim(ReadFile("/sys/devices/system/cpu/" + name).value_or("")));
  if (cpus.ok() && !cpus->empty()) return *std::move(cpus);
  std::vector<uint32_t> all(sysconf(sysconf_name));
  std::iota(all.begin(), all.end(), 0);
  return all;
}

int64_t SuspendedNs() { return static_cast<int64_t>(ReadClockNs(CLOCK_BOOTTIME) - MonotonicNs()); }

}  // namespace

std::vector<uint32_t> OnlineCpus() { return ReadCpuList("online", _SC_NPROCESSORS_ONLN); }
std::vector<uint32_t> PresentCpus() { return ReadCpuList("present", _SC_NPROCESSORS_CONF); }

HotplugWatcher::HotplugWatcher()
    : socket_(
          socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_KOBJECT_UEVENT)),
      online_(OnlineCpus()),
      suspended_ns_(SuspendedNs()) {
  const sockaddr_nl address{.nl_family = AF_NETLINK, .nl_groups = 1};
  if (bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    socket_.Reset();
  }
}

bool HotplugWatcher::CameOnline() {
  std::vector<uint32_t> online = OnlineCpus();
  bool came = false;
  for (const uint32_t cpu : online) {
    if (std::ranges::count(online_, cpu) != 0) continue;
    // The list shows a CPU before it takes perf events. This read waits until it is announced.
    ReadFile("/sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/online").IgnoreError();
    came = true;
  }
  online_ = std::move(online);

  // Only the announcements show a CPU that went and came back between two calls.
  std::array<char, 256> message{};
  for (ssize_t size = 0; (size = recv(socket_.get(), message.data(), message.size(), 0)) > 0;) {
    if (!std::string_view(message.data(), size).starts_with("online@/devices/system/cpu/"))
      continue;
    online_ = OnlineCpus();
    came = true;
  }

  const int64_t suspended_ns = SuspendedNs();
  came |= suspended_ns - suspended_ns_ > static_cast<int64_t>(kNsPerSecond);
  suspended_ns_ = suspended_ns;
  return came;
}

}  // namespace tracerd::kernel

#include "tracerd/client/self_counter.h"

#include <fmt/format.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <atomic>
#include <cerrno>

#include "lib/base/fd.h"
#include "lib/base/text.h"
#include "lib/counters/trial.h"
#include "lib/counters/user_page.h"

namespace tracerd::client {
namespace {

#ifdef __x86_64__
constexpr bool kHasRdpmc = true;
struct Processor {
  static uint64_t Counter(uint32_t index) { return __builtin_ia32_rdpmc(static_cast<int>(index)); }
  static uint64_t Cycles() { return __builtin_ia32_rdtsc(); }
};
#else
constexpr bool kHasRdpmc = false;
struct Processor {
  static uint64_t Counter(uint32_t /*index*/) { return 0; }
  static uint64_t Cycles() { return 0; }
};
#endif

// A child does not inherit the mapping, and a thread's id is used again after it has gone. So these
// two tell the thread that opened a counter from all others, without a system call.
std::atomic<uint64_t> forks = 0;

uint64_t ThreadNumber() {
  static std::atomic<uint64_t> last = 0;
  thread_local const uint64_t kNumber = ++last;
  return kNumber;
}

Reading WithEstimate(const counters::Reading& reading) {
  return {reading.Estimate(), reading.raw, reading.enabled_ns, reading.running_ns};
}

}  // namespace

struct SelfCounter::State {
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    if (IsMapped()) munmap(page, getpagesize());
  }

  bool IsMapped() const { return page != MAP_FAILED && forks_before == forks; }

  std::optional<counters::Reading> ReadDirectly() const {
    if (!IsMapped() || thread != ThreadNumber()) return std::nullopt;
    return counters::ReadUserPage(*static_cast<const perf_event_mmap_page*>(page), Processor());
  }

  UniqueFd fd;
  void* page = MAP_FAILED;
  const uint64_t thread = ThreadNumber();
  const uint64_t forks_before = forks;
};

absl::StatusOr<SelfCounter> SelfCounter::Open(std::string_view event) {
  ASSIGN_OR_RETURN(std::optional<counters::Counter> counter, counters::ParseCounter(event));
  if (!counter || !counter->variable.empty()) {
    return NotFound("UNKNOWN_EVENT",
                    fmt::format("a program cannot count {} by itself\n  name a hardware, cache, "
                                "raw or software event, or an address",
                                Quoted(event)));
  }
  if (counter->machine_wide) counter->not_supported = counters::kOnlyMachineWide;
  if (!counter->not_supported.empty()) return counters::NotSupported(*counter);
  counter->attributes.read_format = counters::kReadFormat;
  auto state = std::make_unique<State>();
  state->fd.Reset(static_cast<int>(
      syscall(SYS_perf_event_open, &counter->attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC)));
  if (!state->fd.valid()) {
    const int error = errno;
    counter->not_supported = counters::WhyNotSupported(*counter, error);
    if (!counter->not_supported.empty()) return counters::NotSupported(*counter);
    const bool denied = error == EACCES || error == EPERM;
    const absl::Status status = ErrnoError(error, "cannot count " + Quoted(event));
    if (!denied) return status;
    return Error(status.code(), "MISSING_PRIVILEGE",
                 MessageOf(status) + "\n  add :u, and set kernel.perf_event_paranoid to 2 or less");
  }
  if (kHasRdpmc && counter->InHardware()) {
    static const int kFailed = pthread_atfork(nullptr, nullptr, [] { ++forks; });
    // Without the page, read() still works.
    if (kFailed == 0) {
      state->page = mmap(nullptr, getpagesize(), PROT_READ, MAP_SHARED, state->fd.get(), 0);
    }
  }
  return SelfCounter(std::move(state));
}

SelfCounter::SelfCounter(std::unique_ptr<State> state) : state_(std::move(state)) {}
SelfCounter::SelfCounter(SelfCounter&&) noexcept = default;
SelfCounter& SelfCounter::operator=(SelfCounter&&) noexcept = default;
SelfCounter::~SelfCounter() = default;

absl::StatusOr<Reading> SelfCounter::Read() const {
  if (const auto direct = state_->ReadDirectly()) return WithEstimate(*direct);
  counters::Reading reading;
  const ssize_t size = read(state_->fd.get(), &reading, sizeof reading);
  if (size != sizeof reading) return ErrnoError(size < 0 ? errno : EIO, "cannot read a counter");
  return WithEstimate(reading);
}

bool SelfCounter::uses_rdpmc() const { return state_->ReadDirectly().has_value(); }

Reading Difference(const Reading& later, const Reading& earlier) {
  // The page's clock and the kernel's can differ by a little, so a short time could be negative.
  const auto since = [](uint64_t now, uint64_t then) { return now > then ? now - then : 0; };
  return WithEstimate({later.raw - earlier.raw, since(later.enabled_ns, earlier.enabled_ns),
                       since(later.running_ns, earlier.running_ns)});
}

}  // namespace tracerd::client

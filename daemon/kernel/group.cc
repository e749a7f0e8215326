#include "daemon/kernel/group.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/random.h>

#include <algorithm>
#include <optional>

#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::kernel {
namespace {

constexpr std::string_view kGroupPrefix = "tracerd_";
constexpr size_t kIdDigits = 12;
constexpr size_t kMaxCommandBytes = 4094;

constexpr std::chrono::milliseconds kFirstPause(10);
constexpr std::chrono::milliseconds kLastPauseAtStop(500);
constexpr std::chrono::milliseconds kLastPause(10'000);

std::optional<uint64_t> IdOf(std::string_view group) {
  if (!group.starts_with(kGroupPrefix)) return std::nullopt;
  group.remove_prefix(kGroupPrefix.size());
  return group.size() == kIdDigits ? ParseInteger<uint64_t>(group, 16) : std::nullopt;
}

struct flock LockOf(uint64_t id) {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(id), .l_len = 1};
}

std::string_view CommandLetter(ProbeKind kind) {
  // A function that sleeps soon uses up the default number of pending returns, so ask for the most.
  if (kind == ProbeKind::kKernelReturn) return "r4096";
  return kind == ProbeKind::kUserReturn ? "r" : "p";
}

// Tracefs has no quoting: '#' starts a comment and a line break another command.
bool IsOneCommand(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~' && c != '#'; });
}

}  // namespace

Definition::~Definition() { group_.Delete(name_); }

// An event is busy while another tool uses it, or while a child that is exiting still holds a perf
// event that it inherited.
void Group::Delete(const std::string& event) {
  const absl::Status status = Write(fmt::format("-:{}/{}", name_, event));
  if (status.ok() || absl::IsNotFound(status)) return;
  spdlog::debug("cannot delete {} yet: {}", event, MessageOf(status));
  const std::scoped_lock lock(busy_mutex_);
  busy_.push_back(event);
  if (!deleter_.joinable()) deleter_ = std::thread([this] { DeleteBusyOnes(); });
  busy_changed_.notify_one();
}

void Group::DeleteBusyOnes() {
  std::unique_lock lock(busy_mutex_);
  // After the order to stop, it goes on only while the pauses are short.
  for (auto pause = kFirstPause; !stopping_ || (!busy_.empty() && pause < kLastPauseAtStop);) {
    if (busy_.empty()) {
      busy_changed_.wait(lock);
      pause = kFirstPause;
      continue;
    }
    const bool news = busy_changed_.wait_for(lock, pause) == std::cv_status::no_timeout;
    pause = news ? kFirstPause : std::min(2 * pause, kLastPause);
    std::erase_if(busy_, [this](const std::string& event) {
      const absl::Status status = Write(fmt::format("-:{}/{}", name_, event));
      return status.ok() || absl::IsNotFound(status);
    });
  }
}

absl::StatusOr<std::unique_ptr<Group>> Group::Claim(const Tracefs& tracefs) {
  ASSIGN_OR_RETURN(UniqueFd definitions, tracefs.OpenDefinitions());
  uint64_t id = 0;
  if (getrandom(&id, kIdDigits / 2, GRND_INSECURE) < 0) return ErrnoError(errno, "getrandom");
  struct flock lock = LockOf(id);
  if (fcntl(definitions.get(), F_OFD_SETLK, &lock) != 0) {
    return ErrnoError(errno, "cannot lock a tracefs group");
  }
  auto group = std::make_unique<Group>(tracefs, std::move(definitions), id);
  group->DeleteGroups(/*own=*/false);
  return group;
}

bool Group::IsGroupName(std::string_view name) { return IdOf(name).has_value(); }

Group::Group(const Tracefs& tracefs, UniqueFd definitions, uint64_t id)
    : tracefs_(tracefs),
      definitions_(std::move(definitions)),
      id_(id),
      name_(fmt::format("{}{:0{}x}", kGroupPrefix, id, kIdDigits)) {}

Group::~Group() {
  {
    const std::scoped_lock lock(busy_mutex_);
    stopping_ = true;
  }
  busy_changed_.notify_one();
  if (deleter_.joinable()) deleter_.join();
  DeleteGroups(/*own=*/true);
}

void Group::DeleteGroups(bool own) {
  for (const std::string& event :
       tracefs_.ListDynamicEvents().value_or(std::vector<std::string>())) {
    const std::optional<uint64_t> id = IdOf(event.substr(0, event.find('/')));
    if (!id || (*id == id_) != own) continue;
    struct flock lock = LockOf(*id);
    if (fcntl(definitions_.get(), F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK) continue;
    const absl::Status status = Write("-:" + event);
    if (status.ok()) {
      spdlog::info("deleted the abandoned definition {}", Printable(event));
    } else if (!absl::IsNotFound(status)) {
      spdlog::warn("cannot delete {}: {}", Printable(event), MessageOf(status));
    }
  }
}

absl::Status Group::Write(const std::string& command) {
  if (command.size() > kMaxCommandBytes) {
    return LimitExceeded(
        fmt::format("the definition passes the kernel's limit of {} characters", kMaxCommandBytes));
  }
  if (!IsOneCommand(command)) {
    return InvalidArgument("BAD_DEFINITION", "refusing to write " + Quoted(command));
  }
  spdlog::debug("tracefs: {}", command);
  const std::scoped_lock lock(write_mutex_);
  if (write(definitions_.get(), command.data(), command.size()) >= 0) return absl::OkStatus();
  return ErrnoError(errno, "the kernel refused");
}

// kprobe_profile names events without their group, so the name alone is unique too.
std::string Group::NewEventName() { return fmt::format("e{:x}_{}", id_, ++events_defined_); }

std::set<std::string> Group::RefusedAmong(ProbeKind kind, const std::set<std::string>& places) {
  const Definition trial(*this, NewEventName());
  std::set<std::string> refused;
  for (const std::string& place : places) {
    const absl::Status status =
        Write(fmt::format("{}:{}/{} {}", CommandLetter(kind), name_, trial.name(), place));
    if (!status.ok() && !absl::IsResourceExhausted(status)) refused.insert(place);
  }
  return refused;
}

absl::StatusOr<std::unique_ptr<Definition>> Group::Define(ProbeKind kind,
                                                          std::span<const std::string> sites) {
  const std::string name = NewEventName();
  const std::string head = fmt::format("{}:{}/{} ", CommandLetter(kind), name_, name);
  std::unique_ptr<Definition> definition;
  for (const std::string& site : sites) {
    const absl::Status status = Write(head + site);
    if (absl::IsResourceExhausted(status)) return status;
    if (!status.ok()) {
      const std::string logged = tracefs_.LoggedError(head);
      return FailedPrecondition(
          "KERNEL_REFUSED",
          fmt::format("{} (at {}){}", MessageOf(status), Printable(site.substr(0, site.find(' '))),
                      logged.empty() ? "" : "\n  it says: " + Printable(logged)));
    }
    if (definition == nullptr) definition = std::make_unique<Definition>(*this, name);
  }
  if (definition == nullptr) return InvalidArgument("BAD_DEFINITION", "a probe has no site");
  ASSIGN_OR_RETURN(definition->format_, tracefs_.ReadFormat(name_, name));
  return definition;
}

}  // namespace tracerd::kernel

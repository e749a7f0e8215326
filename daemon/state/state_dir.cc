#include "daemon/state/state_dir.h"

#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include <array>
#include <filesystem>
#include <thread>

#include "lib/base/clock.h"
#include "lib/base/text.h"

namespace tracerd::state {
namespace {

namespace fs = std::filesystem;
namespace json = google::protobuf::util;

constexpr uint32_t kVersion = 1;

// A daemon that was killed keeps its lock until the kernel has closed its perf events.
constexpr uint64_t kLockWaitNs = 5 * kNsPerSecond;

absl::Status SyncFolder(const fs::path& folder) {
  ASSIGN_OR_RETURN(const UniqueFd fd, OpenFile(folder, O_RDONLY | O_DIRECTORY));
  return fsync(fd.get()) == 0 ? absl::OkStatus()
                              : ErrnoError(errno, "cannot write " + Quoted(folder.string()));
}

const google::protobuf::FieldDescriptor* VersionField(const google::protobuf::Message& message) {
  return message.GetDescriptor()->FindFieldByName("version");
}

}  // namespace

absl::Status WriteDurably(const std::string& path, std::span<const std::string_view> parts) {
  const std::string draft = path + ".new";
  const UniqueFd file(
      open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600));
  int error = file.valid() ? 0 : errno;
  for (size_t i = 0; i < parts.size() && error == 0; ++i) error = WriteAll(file.get(), parts[i]);
  if (error == 0 && (fsync(file.get()) != 0 || rename(draft.c_str(), path.c_str()) != 0)) {
    error = errno;
  }
  if (error == 0) return SyncFolder(fs::path(path).parent_path());
  unlink(draft.c_str());
  return ErrnoError(error, "cannot write " + Quoted(path));
}

absl::StatusOr<std::unique_ptr<StateDir>> StateDir::Open(const std::string& path) {
  std::error_code error;
  const fs::path folder = fs::absolute(path, error) / "";
  if (fs::create_directories(folder, error)) SyncFolder(folder / "..").IgnoreError();
  UniqueFd lock(open((folder / "lock").c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (!lock.valid()) {
    return ErrnoError(error ? error.value() : errno, "cannot use the state folder " + Quoted(path));
  }
  struct flock whole {};
  whole.l_type = F_WRLCK;
  for (const uint64_t end_ns = MonotonicNs() + kLockWaitNs;
       fcntl(lock.get(), F_SETLK, &whole) != 0 && (errno == EAGAIN || errno == EACCES);) {
    if (MonotonicNs() > end_ns) {
      return FailedPrecondition("STATE_IN_USE", "another daemon uses the state folder " +
                                                    Quoted(path) +
                                                    "\n  stop it, or choose another --state-dir");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return std::make_unique<StateDir>(folder.parent_path(), std::move(lock));
}

absl::Status StateDir::Load(const std::string& name, google::protobuf::Message& message) const {
  const std::string path = path_ + "/" + name;
  const absl::StatusOr<std::string> text = ReadFile(path);
  if (absl::IsNotFound(text.status())) return absl::OkStatus();
  RETURN_IF_ERROR(text.status());
  json::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  const bool parsed = json::JsonStringToMessage(*text, &message, options).ok();
  const uint32_t version = message.GetReflection()->GetUInt32(message, VersionField(message));
  if (version > kVersion) {
    return FailedPrecondition(
        "LATER_VERSION",
        fmt::format("{} has version {} of its format, and this tracerd reads up to {}\n  "
                    "upgrade tracerd, or move the file away",
                    Quoted(path), version, kVersion));
  }
  if (parsed && version != 0) return absl::OkStatus();
  message.Clear();
  const std::string aside = fmt::format("{}.damaged-{}", path, WallNs() / kNsPerSecond);
  if (rename(path.c_str(), aside.c_str()) != 0) {
    return ErrnoError(errno, Quoted(path) + " is damaged, and cannot be set aside");
  }
  spdlog::error("{} is damaged; starting without it, and keeping it as {}", Quoted(path),
                Quoted(aside));
  return absl::OkStatus();
}

absl::Status StateDir::Save(const std::string& name, google::protobuf::Message& message) const {
  message.GetReflection()->SetUInt32(&message, VersionField(message), kVersion);
  json::JsonPrintOptions options;
  options.add_whitespace = true;
  options.preserve_proto_field_names = true;
  std::string text;
  if (!json::MessageToJsonString(message, &text, options).ok()) {
    return absl::InternalError("cannot encode " + name);
  }
  return WriteDurably(path_ + "/" + name, std::array<std::string_view, 1>{text});
}

}  // namespace tracerd::state

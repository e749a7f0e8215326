#include "daemon/resolver/worker.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <new>

#include "daemon/resolver/channel.h"
#include "daemon/resolver/sandbox.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/symbols/resolve/answer.h"
#include "lib/symbols/stacks/unwinder.h"

namespace tracerd::resolver {
namespace {

using symbols::Location;
using symbols::OpenedFile;

// The daemon keeps the time. This ends a worker that loops after its daemon was killed.
constexpr unsigned kOwnTimeS = kWorkerTimeS + 10;

class DaemonHost : public symbols::Host {
 public:
  absl::StatusOr<OpenedFile> Open(const Location& location) override {
    Parcel request;
    request.message.mutable_open()->set_root(location.root);
    request.message.mutable_open()->set_path(location.path);
    return Ask(request);
  }

  static absl::StatusOr<OpenedFile> OpenMapped(uint64_t id) {
    Parcel request;
    request.message.set_open_mapped(id);
    return Ask(request);
  }

  absl::StatusOr<UniqueFd> Download(std::string_view build_id, std::string_view source) override {
    Parcel request;
    request.message.mutable_download()->set_build_id(std::string(build_id));
    request.message.mutable_download()->set_source(std::string(source));
    const unsigned left_s = alarm(0);
    absl::StatusOr<OpenedFile> file = Ask(request);
    alarm(left_s);
    RETURN_IF_ERROR(file.status());
    return std::move(file->fd);
  }

  std::string LoadIndex(std::string_view build_id) override {
    Parcel request;
    request.message.set_load_index(std::string(build_id));
    const absl::StatusOr<OpenedFile> file = Ask(request);
    return file.ok() ? symbols::ReadAll(file->fd.get(), "the index").value_or("") : "";
  }

  void StoreIndex(std::string_view build_id, std::string_view bytes) override {
    Parcel request;
    request.message.mutable_store_index()->set_build_id(std::string(build_id));
    request.message.mutable_store_index()->set_content(std::string(bytes));
    if (!Send(kChildSocket, request, kNoDeadline).ok()) _exit(0);
  }

  void SetOwnerOfOpens(const Location& location) override { owner_ = location; }

  void Report(std::string_view activity) override {
    Parcel report;
    report.message.set_activity(std::string(activity));
    if (!Send(kChildSocket, report, kNoDeadline).ok()) _exit(0);
  }

  // A .dwo file is where the build left it, or has moved along with its program.
  int OpenForLibrary(std::string path) {
    constexpr std::string_view kOwnFolder = "/proc/self/fd/";
    std::vector<Location> candidates = {{0, path}};
    if (path.ends_with(".dwo")) {
      const std::string folder = symbols::DirectoryOf(owner_.path);
      if (path.starts_with(kOwnFolder)) path.replace(0, kOwnFolder.size(), folder + "/");
      candidates = {{owner_.root, path},
                    {owner_.root, symbols::JoinPath(folder, symbols::BaseName(path))},
                    {0, path}};
    }
    for (const Location& candidate : candidates) {
      if (absl::StatusOr<OpenedFile> file = Open(candidate); file.ok()) return file->fd.Release();
    }
    return -ENOENT;
  }

 private:
  static absl::StatusOr<OpenedFile> Ask(const Parcel& request) {
    if (!Send(kChildSocket, request, kNoDeadline).ok()) _exit(0);
    absl::StatusOr<Parcel> reply = Receive(kChildSocket, kNoDeadline);
    if (!reply.ok()) _exit(0);
    if (!reply->file.valid()) return FromFailure(reply->message.refused());
    const internal::FileLocation& opened = reply->message.opened();
    return OpenedFile{std::move(reply->file), {opened.root(), opened.path()}};
  }

  Location owner_;
};

DaemonHost& TheHost() {
  static DaemonHost host;
  return host;
}

void Cap(int resource, rlim_t most) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_max, most);
  setrlimit(resource, &limit);
}

// Where memory runs out, the kernel is to kill the worker rather than the daemon.
bool OfferToOomKiller() {
  constexpr std::string_view kFirst = "1000";
  const UniqueFd file(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC));
  return write(file.get(), kFirst.data(), kFirst.size()) > 0;
}

absl::Status Confine() {
  prctl(PR_SET_NAME, "tracerd-symbols");
  OfferToOomKiller();      // the cap holds without it
#ifndef TRACERD_SANITIZED  // a sanitizer's shadow memory takes terabytes of addresses
  Cap(RLIMIT_AS, kWorkerMemoryBytes);
#endif
  Cap(RLIMIT_CORE, 0);
  Cap(RLIMIT_FSIZE, 0);
  std::set_new_handler([] { _exit(kExitOutOfMemory); });
  if (chdir("/") != 0) return ErrnoError(errno, "the symbol worker cannot leave its folder");
  RETURN_IF_ERROR(DropPrivilege());
  return RestrictSystemCalls([](const char* path) { return TheHost().OpenForLibrary(path); });
}

absl::StatusOr<Parcel> Reply(symbols::Catalog& catalog, symbols::CodeLibrary& library,
                             const internal::Question& question) {
  if (question.kind() == internal::Question::KIND_STACKS) {
    Parcel parcel;
    *parcel.message.mutable_answer()->mutable_stacks() =
        symbols::UnwindStacks(question.stacks(), library);
    return parcel;
  }
  absl::StatusOr<symbols::Answered> answered = symbols::AnswerQuestion(catalog, question);
  catalog.EndQuestion();
  RETURN_IF_ERROR(answered.status());
  Parcel parcel{.file = std::move(answered->file)};
  *parcel.message.mutable_answer() = std::move(answered->answer);
  if (parcel.message.ByteSizeLong() <= kMaxMessageBytes) return parcel;
  return LimitExceeded("the answer is larger than the limit of " + FormatSize(kMaxMessageBytes) +
                       "; ask for less");
}

}  // namespace

int RunWorker() {
  const absl::Status confined = Confine();
  symbols::Catalog catalog(TheHost());
  symbols::CodeLibrary library(TheHost(), DaemonHost::OpenMapped);
  while (true) {
    const absl::StatusOr<Parcel> asked = Receive(kChildSocket, kNoDeadline);
    if (!asked.ok()) return 0;
    alarm(kOwnTimeS);
    absl::StatusOr<Parcel> reply =
        confined.ok() ? Reply(catalog, library, asked->message.question()) : confined;
    if (!reply.ok()) {
      const internal::Failure failure = ToFailure(reply.status());
      *reply.emplace().message.mutable_answer()->mutable_failure() = failure;
    }
    alarm(0);
    if (!Send(kChildSocket, *reply, kNoDeadline).ok()) return 0;
  }
}

}  // namespace tracerd::resolver

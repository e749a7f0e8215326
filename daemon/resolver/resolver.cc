#include "daemon/resolver/resolver.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "daemon/resolver/broker.h"
#include "daemon/resolver/supervisor.h"
#include "daemon/resolver/withholding.h"
#include "daemon/resolver/worker.h"
#include "lib/base/text.h"
#include "lib/event/schema.h"
#include "lib/spec/probe.h"

namespace tracerd::resolver {
namespace {

using internal::Question;

constexpr size_t kMostIdleWorkers = 8;

std::unique_ptr<Child>& EarlyWorker() {
  static std::unique_ptr<Child> worker;
  return worker;
}

absl::Status CheckScope(const v1::Scope& scope) {
  if (!scope.file().empty() && (!scope.vmlinux().empty() || !scope.module().empty())) {
    return InvalidArgument("BAD_SCOPE",
                           "a probe is in a program or library (-x), or in the kernel (-k, -m); "
                           "name only one of them");
  }
  for (const std::string* path :
       {&scope.file(), &scope.module(), &scope.program(), &scope.vmlinux()}) {
    const bool may_be_name = path == &scope.file() || path == &scope.module();
    if (path->empty() || path->starts_with('/')) continue;
    if (may_be_name && path->find('/') == std::string::npos) continue;
    return InvalidArgument("BAD_PATH",
                           Quoted(*path) + " is a relative path; the daemon needs an absolute one");
  }
  return absl::OkStatus();
}

absl::Status KernelDenied() {
  return Error(absl::StatusCode::kPermissionDenied, "DENIED",
               "you may not probe the kernel\n  name a program with -x");
}

bool IsProbeName(std::string_view name) {
  const auto fits = [](std::string_view part) {
    return IsIdentifier(part) && part.size() <= spec::kMaxNameBytes;
  };
  const size_t colon = name.find(':');
  return fits(name.substr(0, colon)) && fits(name.substr(colon + 1));
}

// Plans and kernel names are checked where they become definitions.
absl::Status CheckProbes(const Resolution& resolution, const spec::Probe& spec) {
  const auto wrong = [](std::string_view what) {
    return absl::InternalError(fmt::format("the symbol worker returned {}", what));
  };
  struct stat file {};
  const bool kernel = !resolution.file.valid();
  if (!kernel && fstat(resolution.file.get(), &file) != 0) return wrong("no file");
  if (resolution.probes.empty()) return wrong("no probe");
  std::set<std::string_view> names;
  for (const internal::ResolvedProbe& probe : resolution.probes) {
    const v1::Probe& info = probe.info();
    if (!IsProbeName(info.name()) || !names.insert(info.name()).second ||
        (!spec.name.empty() && info.name() != spec.name)) {
      return wrong("a bad name");
    }
    const bool in_kernel =
        info.kind() == v1::EVENT_KIND_KPROBE || info.kind() == v1::EVENT_KIND_KRETPROBE;
    if (in_kernel != kernel || probe.sites().empty()) return wrong("a probe of the wrong kind");
    RETURN_IF_ERROR(event::ValidateFields(info.fields()));
    for (const internal::ResolvedSite& site : probe.sites()) {
      const uint64_t furthest = std::max(site.file_offset(), site.semaphore_offset());
      if (site.kernel_symbol().empty() == kernel ||
          (!kernel && furthest >= static_cast<uint64_t>(file.st_size))) {
        return wrong("a site outside its file");
      }
    }
  }
  return absl::OkStatus();
}

absl::Status CheckBounded(const internal::ResolvedProbe& probe) {
  for (const internal::ResolvedSite& site : probe.sites()) {
    for (const internal::Capture& capture : site.plan().captures()) {
      if (capture.shape() != internal::SHAPE_TEXT || capture.has_thread_name()) continue;
      return absl::InternalError("the symbol worker returned an unbounded string");
    }
  }
  return absl::OkStatus();
}

}  // namespace

class Resolver::State {
 public:
  explicit State(ResolverOptions options)
      : options_(std::move(options)), supervisor_(options_.cache_dir, std::move(EarlyWorker())) {}

  std::optional<std::string> Activity() const { return supervisor_.Activity(); }

  void Shutdown() {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    supervisor_.Shutdown();
    for (auto& [user, supervisor] : confined_) supervisor->Shutdown();
  }

  absl::StatusOr<internal::Answer> List(Question::Kind kind, const v1::Scope& scope,
                                        std::string_view text, const Rights& rights) {
    ASSIGN_OR_RETURN(Question question, NewQuestion(kind, scope, text, rights));
    Broker broker(rights);
    RETURN_IF_ERROR(broker.AddTargets(question));
    ASSIGN_OR_RETURN(Parcel parcel, Ask(question, broker, rights));
    return std::move(*parcel.message.mutable_answer());
  }

  // `name` may be null.
  absl::StatusOr<Resolution> Resolve(const v1::Scope& scope, std::string_view text,
                                     const Rights& rights, const FileName* name, Purpose purpose) {
    ASSIGN_OR_RETURN(const spec::Probe probe, spec::ParseProbe(text));
    ASSIGN_OR_RETURN(Question question, NewQuestion(Question::KIND_RESOLVE, scope, text, rights));
    question.set_to_arm(purpose == Purpose::kArm);
    Broker broker(rights);
    if (name != nullptr) {
      broker.SetFile(*name, question);
    } else {
      RETURN_IF_ERROR(broker.AddTargets(question));
    }
    ASSIGN_OR_RETURN(Parcel parcel, Ask(question, broker, rights));
    internal::Answer& answer = *parcel.message.mutable_answer();
    Resolution resolution{.canonical_spec = spec::Spell(probe)};
    if (answer.has_file()) {
      ASSIGN_OR_RETURN(resolution.name, broker.NameOf(answer.file()));
      ASSIGN_OR_RETURN(resolution.file, broker.TakeBack(parcel.file, resolution.name.path));
    }
    for (internal::ResolvedProbe& each : *answer.mutable_probes()) {
      each.mutable_info()->set_spec(std::string(Trim(text)));
      each.mutable_info()->set_file(ToUtf8(resolution.name.path));
      resolution.probes.push_back(std::move(each));
    }
    RETURN_IF_ERROR(CheckProbes(resolution, probe));
    for (internal::ResolvedProbe& each : resolution.probes) {
      if (resolution.file.valid() && !question.unbounded_strings()) {
        RETURN_IF_ERROR(CheckBounded(each));
      }
      if (rights.confined) RETURN_IF_ERROR(WithholdUnverified(each));
    }
    return resolution;
  }

 private:
  // A confined user's worker has no cache, and remembers nothing that others' rights gave it.
  std::shared_ptr<Supervisor> ConfinedSupervisor(const kernel::Credentials& user) {
    const std::scoped_lock lock(mutex_);
    if (confined_.size() >= kMostIdleWorkers && !confined_.contains(user)) {
      std::erase_if(confined_, [](const auto& one) { return one.second.use_count() == 1; });
    }
    std::shared_ptr<Supervisor>& supervisor = confined_[user];
    if (supervisor == nullptr) supervisor = std::make_shared<Supervisor>("", nullptr);
    if (stopping_) supervisor->Shutdown();
    return supervisor;
  }

  absl::StatusOr<Parcel> Ask(const Question& question, Broker& broker, const Rights& rights) {
    Parcel asked;
    *asked.message.mutable_question() = question;
    absl::StatusOr<Parcel> parcel = rights.confined
                                        ? ConfinedSupervisor(*rights.confined)->Ask(asked, broker)
                                        : supervisor_.Ask(asked, broker);
    if (rights.kernel || (parcel.ok() && parcel->message.answer().has_file())) return parcel;
    if (absl::IsNotFound(parcel.status()) && question.scope().file().empty()) {
      return NotFound(ReasonOf(parcel.status()),
                      MessageOf(parcel.status()) + "\n  you may not probe the kernel");
    }
    RETURN_IF_ERROR(parcel.status());
    return KernelDenied();
  }

  absl::StatusOr<Question> NewQuestion(Question::Kind kind, const v1::Scope& scope,
                                       std::string_view text, const Rights& rights) const {
    RETURN_IF_ERROR(CheckScope(scope));
    if (!rights.paths.empty() && !scope.file().starts_with('/')) {
      return Error(absl::StatusCode::kPermissionDenied, "DENIED",
                   "you may probe only " + Printable(Join(rights.paths, ", ")) +
                       "\n  name such a file with -x");
    }
    if (!rights.kernel && scope.file().empty() && scope.pids().empty() && scope.program().empty()) {
      return KernelDenied();
    }
    if (text.size() > spec::kMaxSpecBytes) {
      return LimitExceeded(fmt::format("a name of {} bytes is longer than the limit of {}",
                                       text.size(), spec::kMaxSpecBytes));
    }
    Question question;
    question.set_kind(kind);
    question.set_text(std::string(text));
    *question.mutable_scope() = scope;
    question.set_unbounded_strings(options_.unbounded_strings && rights.admin);
    question.set_uretprobes_pass_seccomp(options_.uretprobes_pass_seccomp);
    return question;
  }

  ResolverOptions options_;
  Supervisor supervisor_;
  std::mutex mutex_;  // for the next two
  std::map<kernel::Credentials, std::shared_ptr<Supervisor>> confined_;
  bool stopping_ = false;
};

Resolver::Resolver(ResolverOptions options) : state_(std::make_unique<State>(std::move(options))) {}

Resolver::~Resolver() = default;

absl::StatusOr<Resolution> Resolver::Resolve(const v1::Scope& scope, std::string_view spec,
                                             const Rights& rights, Purpose purpose) {
  return state_->Resolve(scope, spec, rights, nullptr, purpose);
}

absl::StatusOr<Resolution> Resolver::ResolveAgain(const v1::Scope& scope, std::string_view spec,
                                                  const Rights& rights, const FileName& name) {
  return state_->Resolve(scope, spec, rights, &name, Purpose::kArm);
}

absl::StatusOr<v1::ListFunctionsResponse> Resolver::ListFunctions(
    const v1::ListFunctionsRequest& request, const Rights& rights) {
  ASSIGN_OR_RETURN(auto answer,
                   state_->List(Question::KIND_FUNCTIONS, request.scope(), request.glob(), rights));
  answer.mutable_functions()->set_file(ToUtf8(answer.file().path()));
  return std::move(*answer.mutable_functions());
}

absl::StatusOr<v1::ListLinesResponse> Resolver::ListLines(const v1::ListLinesRequest& request,
                                                          const Rights& rights) {
  ASSIGN_OR_RETURN(auto answer,
                   state_->List(Question::KIND_LINES, request.scope(), request.place(), rights));
  answer.mutable_lines()->set_file(ToUtf8(answer.file().path()));
  return std::move(*answer.mutable_lines());
}

absl::StatusOr<v1::ListVariablesResponse> Resolver::ListVariables(
    const v1::ListVariablesRequest& request, const Rights& rights) {
  ASSIGN_OR_RETURN(auto answer, state_->List(Question::KIND_VARIABLES, request.scope(),
                                             request.place(), rights));
  answer.mutable_variables()->set_file(ToUtf8(answer.file().path()));
  return std::move(*answer.mutable_variables());
}

absl::StatusOr<internal::Global> Resolver::FindGlobal(const v1::Scope& scope, std::string_view name,
                                                      const Rights& rights) {
  ASSIGN_OR_RETURN(const auto answer, state_->List(Question::KIND_GLOBAL, scope, name, rights));
  return answer.global();
}

std::optional<std::string> Resolver::Activity() const { return state_->Activity(); }

void Resolver::Shutdown() { state_->Shutdown(); }

void StartWorkerEarly() { EarlyWorker() = Child::Fork(RunWorker); }

std::optional<int> RunWorkerIfAsked(int argc, char** argv) {
  const std::string_view mode = argc == 2 ? argv[1] : "";
  if (mode == kWorkerMode) return RunWorker();
  if (mode == kDownloadMode) return RunDownloader();
  return std::nullopt;
}

}  // namespace tracerd::resolver

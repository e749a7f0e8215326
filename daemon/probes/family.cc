#include "daemon/probes/family.h"

#include <algorithm>

#include "lib/base/clock.h"
#include "lib/base/text.h"

namespace tracerd::probes {
namespace {

constexpr uint64_t kSettleNs = 200 * kNsPerMs;

// Looking for a build's processes reads all of /proc, so it is done less often as the build ages.
constexpr uint64_t kFirstLookNs = kNsPerSecond;
constexpr uint64_t kLastLookNs = 60 * kNsPerSecond;

// A spec can come to resolve without a change to its file, as when its debug package follows it.
constexpr uint64_t kFirstRetryNs = kNsPerSecond;
constexpr uint64_t kLastRetryNs = 300 * kNsPerSecond;

// Repeats `resolve` until the file has not changed under it.
template <typename Function>
absl::StatusOr<resolver::Resolution> ResolveSteadily(const Function& resolve) {
  constexpr int kAttempts = 4;
  kernel::FileStamp before;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const auto start_ns = static_cast<int64_t>(ReadClockNs(CLOCK_REALTIME_COARSE));
    absl::StatusOr<resolver::Resolution> resolution = resolve();
    if (!resolution.ok() && ReasonOf(resolution.status()) == "FILE_CHANGED") continue;
    if (!resolution.ok()) return resolution;
    const kernel::FileStamp after = kernel::StampOf(resolution->file.get());
    if (after.changed_ns < start_ns || after == before) return resolution;
    before = after;
  }
  return Error(absl::StatusCode::kUnavailable, "FILE_CHANGING",
               "the file keeps changing\n  try again once it has been written");
}

kernel::FileStamp RootOf(const resolver::FileName& name) {
  return kernel::StampOf(kernel::LookUp(name.root.get(), "/").get());
}

}  // namespace

absl::StatusOr<std::shared_ptr<Family>> Family::Create(const std::string& spec,
                                                       const v1::Scope& scope,
                                                       const resolver::Rights& rights,
                                                       resolver::Resolver& resolver,
                                                       kernel::Kernel& kernel) {
  ASSIGN_OR_RETURN(resolver::Resolution resolution,
                   ResolveSteadily([&] { return resolver.Resolve(scope, spec, rights); }));
  auto build = Build::Create(std::move(resolution.probes), std::move(resolution.file), kernel);
  if (!build.ok()) return WithContext(build.status(), "cannot place " + Quoted(spec));
  ASSIGN_OR_RETURN(auto family, CreateWaiting(spec, scope, rights));
  family->Conclude({}, Found{*std::move(build), std::move(resolution.name)});
  return family;
}

absl::StatusOr<std::shared_ptr<Family>> Family::CreateWaiting(const std::string& spec,
                                                              v1::Scope scope,
                                                              const resolver::Rights& rights,
                                                              std::shared_ptr<UniqueFd> root) {
  ASSIGN_OR_RETURN(const spec::Probe parsed, spec::ParseProbe(spec));
  resolver::FileName name{std::move(root), scope.file().starts_with('/') ? scope.file() : ""};
  return std::make_shared<Family>(spec, parsed, std::move(scope), rights, std::move(name));
}

Family::Family(std::string spec, const spec::Probe& parsed, v1::Scope scope,
               resolver::Rights rights, resolver::FileName name)
    : spec_(std::move(spec)),
      canonical_spec_(spec::Spell(parsed)),
      scope_(std::move(scope)),
      rights_(std::move(rights)),
      single_(!parsed.name.empty() ||
              !IsGlob(parsed.place.function + parsed.place.provider + parsed.place.marker)),
      name_(std::move(name)),
      module_(IsIdentifier("_" + scope_.module()) ? scope_.module() : ""),
      inspected_wall_ns_(WallNs()),
      changed_wall_ns_(inspected_wall_ns_) {}

v1::Scope Family::LastingScope() const {
  v1::Scope scope = scope_;
  scope.clear_pids();
  scope.clear_program();
  scope.clear_library_path();
  if (!name_.path.empty()) scope.set_file(name_.path);
  return scope;
}

bool Family::IsSameAs(const Family& other) const {
  // One that waits for a module or a short name does not know yet what that stands for.
  const bool same_file = waiting_ || other.waiting_
                             ? LastingScope().file() == other.LastingScope().file() &&
                                   scope_.module() == other.scope_.module()
                             : name_.path == other.name_.path && module_ == other.module_;
  return canonical_spec_ == other.canonical_spec_ && same_file &&
         scope_.no_inlines() == other.scope_.no_inlines() &&
         RootOf(name_).SameInode(RootOf(other.name_));
}

std::vector<std::shared_ptr<Build>> Family::Builds() const {
  std::vector<std::shared_ptr<Build>> builds;
  if (current_ != nullptr) builds.push_back(current_);
  for (const OldBuild& old : old_) builds.push_back(old.build);
  return builds;
}

UniqueFd Family::LookUpFile() const {
  return (rights_.confined ? kernel::LookUpPlainly : kernel::LookUp)(name_.root.get(), name_.path);
}

Version Family::ReadVersion() const {
  if (!name_.path.empty()) {
    const kernel::ActingAs acting(rights_.confined);
    return {.file = kernel::StampOf(LookUpFile().get())};
  }
  return {.module_build_id = module_.empty() ? "" : kernel::KernelBuildId(module_)};
}

bool Family::InspectCurrent(const Version& now) {
  const bool moved = !now.file.SameInode(current_->stamp());
  const bool spoiled = current_->IsSpoiled(moved);
  if (!moved && !spoiled) return false;
  // The change came after the last look. A writer that waits for us has made none yet.
  const int64_t wall_ns = WallNs();
  const bool held_back = !moved && !name_.path.empty() && now.file == current_->stamp();
  changed_wall_ns_ =
      held_back ? wall_ns : std::min(wall_ns, std::max(now.file.changed_ns, inspected_wall_ns_));
  if (!spoiled) old_.push_back({current_, MonotonicNs(), MonotonicNs() + kFirstLookNs});
  if (old_.size() > kMaxOldBuilds) {
    old_.erase(old_.begin());
    ++abandoned_builds_;
  }
  current_ = nullptr;
  tried_.reset();
  return true;
}

bool Family::Inspect() {
  const int64_t wall_ns = WallNs();
  const Version now = ReadVersion();
  bool changed = std::erase_if(old_, [](OldBuild& old) { return old.build->IsSpoiled(); }) != 0;
  if (current_ != nullptr) changed |= InspectCurrent(now);
  inspected_wall_ns_ = wall_ns;
  if (now != seen_ || changed) seen_since_ns_ = MonotonicNs();
  seen_ = now;
  if (!problem_.empty() && !problem_lasts_ && MonotonicNs() - seen_since_ns_ > kSettleNs) {
    problem_lasts_ = changed = true;
  }
  return changed;
}

std::optional<Version> Family::Untried() const {
  if (current_ != nullptr || (tried_ == seen_ && MonotonicNs() < retry_ns_)) return std::nullopt;
  return seen_;
}

absl::StatusOr<Family::Found> Family::ResolveAgain(resolver::Resolver& resolver,
                                                   kernel::Kernel& kernel) const {
  if (!name_.path.empty()) {
    const kernel::ActingAs acting(rights_.confined);
    const UniqueFd file = LookUpFile();
    if (!file.valid()) return ErrnoError(errno, "cannot open " + Quoted(name_.path));
    RETURN_IF_ERROR(kernel::ReadLease::Take(file.get()).status());  // not while it is written
  }
  ASSIGN_OR_RETURN(resolver::Resolution resolution, ResolveSteadily([&] {
                     return name_.path.empty()
                                ? resolver.Resolve(scope_, spec_, rights_)
                                : resolver.ResolveAgain(scope_, spec_, rights_, name_);
                   }));
  ASSIGN_OR_RETURN(auto build,
                   Build::Create(std::move(resolution.probes), std::move(resolution.file), kernel));
  return Found{std::move(build), std::move(resolution.name)};
}

void Family::Conclude(const Version& tried, absl::StatusOr<Found> result) {
  if (result.ok()) {
    current_ = std::move(result->build);
    if (std::exchange(waiting_, false)) {
      name_ = std::move(result->name);
      module_ = current_->module();
    }
    // After a rollback, the name stands for a file that is traced already.
    std::erase_if(
        old_, [&](const OldBuild& old) { return old.build->stamp().SameInode(current_->stamp()); });
    problem_.clear();
    problem_lasts_ = false;
    return;
  }
  const uint64_t now_ns = MonotonicNs();
  if (tried_ != tried) problem_since_ns_ = now_ns;
  tried_ = tried;
  const bool being_written = ReasonOf(result.status()) == "FILE_CHANGING";
  retry_ns_ = now_ns + (being_written
                            ? kNsPerMs
                            : std::clamp(now_ns - problem_since_ns_, kFirstRetryNs, kLastRetryNs));
  const std::string problem = MessageOf(result.status());
  if (problem != problem_) problem_lasts_ = false;
  problem_ = problem;
}

bool Family::HasDueBuilds() const {
  return std::ranges::any_of(old_, [](const OldBuild& old) { return old.due_ns <= MonotonicNs(); });
}

std::vector<std::shared_ptr<Build>> Family::TakeDueBuilds() {
  std::vector<std::shared_ptr<Build>> due;
  const uint64_t now_ns = MonotonicNs();
  for (OldBuild& old : old_) {
    if (old.due_ns > now_ns) continue;
    old.due_ns = now_ns + std::min(now_ns - old.retired_ns, kLastLookNs);
    due.push_back(old.build);
  }
  return due;
}

void Family::Forget(const Build& build) {
  std::erase_if(old_, [&](const OldBuild& old) { return old.build.get() == &build; });
}

}  // namespace tracerd::probes

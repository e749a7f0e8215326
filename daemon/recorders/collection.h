// The recorders, or the metrics, that were added or declared: their names, their owners, and their
// file in the state folder.

#pragma once

#include <fmt/format.h>
#include <google/protobuf/util/message_differencer.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "daemon/recorders/spec.h"
#include "daemon/recorders/tap.h"
#include "daemon/state/state_dir.h"
#include "lib/base/text.h"
#include "tracerd/v1/status.pb.h"

namespace tracerd::recorders {

inline constexpr size_t kMaxTaps = 256;  // of each kind
inline constexpr char kConfiguration[] = "configuration";

// A definition in a configuration file.
template <typename Spec>
struct Declared {
  Spec spec;           // normalized
  std::string origin;  // "FILE:LINE"
};

// Thread-safe. `Item` is a Tap with the types Spec and Stored, definition(), owner(), and the words
// kNoun, kContents and kUnknown.
template <typename Item>
class Collection {
 public:
  using Spec = typename Item::Spec;
  using Stored = typename Item::Stored;
  using Globs = google::protobuf::RepeatedPtrField<std::string>;
  using Names = google::protobuf::RepeatedPtrField<std::string>;

  virtual ~Collection() = default;

  std::vector<std::shared_ptr<Item>> All() const {
    std::vector<std::shared_ptr<Item>> all;
    for (const auto& [name, entry] : Current()) all.push_back(entry.item);
    return all;
  }

  absl::StatusOr<std::shared_ptr<Item>> Find(const std::string& name,
                                             const probes::Caller& caller) const;

  // Removes all that match, or none.
  absl::StatusOr<Names> Remove(const Globs& globs, bool if_exists, const probes::Caller& caller);

  // Whether those that are new could start, once `coming` are the configured probes.
  absl::Status Check(const std::vector<Declared<Spec>>& declarations, const probes::Probes& coming);

  // Makes these the configured ones, and leaves alone those that have not changed.
  void Declare(const std::vector<Declared<Spec>>& declarations, v1::ReloadResponse& report);

  // Stops all of them, and refuses new ones.
  void Shutdown() {
    const std::scoped_lock one_edit(edit_mutex_);
    stopping_ = true;
    Install({}, v1::END_REASON_SHUTDOWN);
  }

 protected:
  struct Entry {
    std::shared_ptr<Item> item;
    v1::Lifetime lifetime = v1::LIFETIME_PERSISTENT;
    std::string declared_in;
  };
  using Entries = std::map<std::string, Entry>;

  virtual std::shared_ptr<Item> Make(Stored definition) = 0;
  virtual bool Sees(const probes::Caller& caller, const Item& item) const = 0;
  virtual absl::Status Rehearse(const Spec& spec, const probes::Probes& coming) = 0;
  virtual absl::Status Write(const std::vector<Stored>& definitions) const = 0;
  // For what outlasts an item under its name. The owner is "" for an admin or the configuration.
  virtual bool MayTake(const std::string& /*name*/, const probes::Caller&) { return true; }
  virtual absl::Status SetOwner(const std::string& /*name*/, const std::string& /*owner*/) {
    return absl::OkStatus();
  }

  // Starts those from the state folder, whose specs are normalized.
  void Restore(const google::protobuf::RepeatedPtrField<Stored>& definitions);

  // `spec` is normalized, and its process ids are in the daemon's pid namespace.
  absl::StatusOr<std::pair<Entry, v1::Change>> Add(const Spec& spec, bool replace,
                                                   v1::Lifetime lifetime,
                                                   const probes::Caller& caller);

  // Those that the caller sees. No globs means all.
  std::vector<Entry> Match(const Globs& globs, const probes::Caller& caller) const;

  Entries Current() const {
    const std::scoped_lock lock(mutex_);
    return entries_;
  }

 private:
  static std::string Title(const std::string& name) {
    return fmt::format("the {} {}", Item::kNoun, Quoted(name));
  }
  static bool HasSpec(const Entry& entry, const Spec& spec) {
    return entry.item && google::protobuf::util::MessageDifferencer::Equivalent(
                             entry.item->definition().spec(), spec);
  }
  static absl::Status IsDeclared(const std::string& name, const Entry& entry) {
    return FailedPrecondition(
        "DECLARED", fmt::format("{} is declared in {}\n  change it there, and reload", Title(name),
                                Printable(entry.declared_in)));
  }

  absl::Status MayReplace(const std::string& name, const Entry& entry, bool replace,
                          const probes::Caller& caller) const;
  absl::Status Save(const Entries& entries) const;
  void Install(Entries entries, v1::EndReason reason = v1::END_REASON_RECORDER_REMOVED);

  std::mutex edit_mutex_;  // held through a whole change
  bool stopping_ = false;
  mutable std::mutex mutex_;
  Entries entries_;
};

template <typename Item>
absl::Status Collection<Item>::Save(const Entries& entries) const {
  std::vector<Stored> definitions;
  for (const auto& [name, entry] : entries) {
    if (entry.lifetime != v1::LIFETIME_PERSISTENT) continue;
    Stored& stored = definitions.emplace_back(entry.item->definition());
    const std::set<std::string> words = entry.item->standing().event_words;
    stored.set_subscribed(true);  // one that is added has to, before it is stored
    stored.mutable_event_words()->Assign(words.begin(), words.end());
  }
  return Write(definitions);
}

// Stops those that are no longer among them.
template <typename Item>
void Collection<Item>::Install(Entries entries, v1::EndReason reason) {
  std::unique_lock lock(mutex_);
  const Entries before = std::exchange(entries_, entries);
  lock.unlock();
  for (const auto& [name, entry] : before) {
    if (entries[name].item != entry.item) entry.item->Stop(reason);
  }
}

template <typename Item>
void Collection<Item>::Restore(const google::protobuf::RepeatedPtrField<Stored>& definitions) {
  const std::scoped_lock one_edit(edit_mutex_);
  Entries entries = Current();
  for (const Stored& stored : definitions) entries[stored.spec().name()].item = Make(stored);
  for (const auto& [name, entry] : entries) entry.item->Start();
  Install(std::move(entries));
}

template <typename Item>
absl::Status Collection<Item>::MayReplace(const std::string& name, const Entry& entry, bool replace,
                                          const probes::Caller& caller) const {
  if (entry.lifetime == v1::LIFETIME_CONFIGURED) return IsDeclared(name, entry);
  if (!replace) {
    return Error(absl::StatusCode::kAlreadyExists, "NAME_TAKEN",
                 fmt::format("a different {} is named {}\n  use --replace, which drops its {}, or "
                             "choose another name",
                             Item::kNoun, Quoted(name), Item::kContents));
  }
  const std::string& owner = entry.item->owner();
  return caller.Controls(owner) ? absl::OkStatus() : probes::NotOwner(Title(name), owner);
}

template <typename Item>
auto Collection<Item>::Add(const Spec& spec, bool replace, v1::Lifetime lifetime,
                           const probes::Caller& caller)
    -> absl::StatusOr<std::pair<Entry, v1::Change>> {
  const std::string& name = spec.name();
  Stored definition;
  *definition.mutable_spec() = spec;
  definition.set_creator(ToUtf8(caller.user));
  *definition.mutable_identity() = caller.identity;
  definition.set_process_identity(IdentifyProcesses(spec.subscription()));

  const std::scoped_lock one_edit(edit_mutex_);
  if (stopping_) return Error(absl::StatusCode::kUnavailable, "STOPPING", "the daemon is stopping");
  Entries entries = Current();
  Entry& entry = entries[name];
  if (entry.item ? !Sees(caller, *entry.item) : !MayTake(name, caller)) {
    return Error(absl::StatusCode::kAlreadyExists, "NAME_TAKEN",
                 "the name " + Quoted(name) + " is taken\n  choose another");
  }
  const bool stays =
      HasSpec(entry, spec) && !(replace && entry.item->standing().state == Tap::State::kEnded);
  if (stays && (entry.lifetime != v1::LIFETIME_TRANSIENT || entry.lifetime == lifetime)) {
    return std::pair(entry, v1::CHANGE_UNCHANGED);
  }
  if (entry.item) RETURN_IF_ERROR(MayReplace(name, entry, replace || stays, caller));
  if (entries.size() > kMaxTaps) {
    return LimitExceeded(fmt::format("the limit of {} {}s is reached", kMaxTaps, Item::kNoun));
  }
  const v1::Change change = entry.item ? v1::CHANGE_REPLACED : v1::CHANGE_ADDED;
  const bool is_on_disk = entry.item && entry.lifetime == v1::LIFETIME_PERSISTENT;
  entry.lifetime = lifetime;
  if (!stays) {
    entry.item = Make(std::move(definition));
    RETURN_IF_ERROR(entry.item->Subscribe());
    RETURN_IF_ERROR(SetOwner(name, caller.admin() ? "" : caller.owner()));
  }
  if (is_on_disk || lifetime == v1::LIFETIME_PERSISTENT) RETURN_IF_ERROR(Save(entries));
  if (!stays) entry.item->Start();
  spdlog::info("{} set the {} {}", Printable(caller.user), Item::kNoun, name);
  Install(entries);
  return std::pair(entry, change);
}

template <typename Item>
auto Collection<Item>::Match(const Globs& globs, const probes::Caller& caller) const
    -> std::vector<Entry> {
  std::vector<Entry> found;
  for (const auto& named : Current()) {
    const auto matches = [&](const std::string& glob) { return GlobMatch(glob, named.first); };
    if (!globs.empty() && std::ranges::none_of(globs, matches)) continue;
    if (Sees(caller, *named.second.item)) found.push_back(named.second);
  }
  return found;
}

template <typename Item>
absl::StatusOr<std::shared_ptr<Item>> Collection<Item>::Find(const std::string& name,
                                                             const probes::Caller& caller) const {
  std::vector<std::string> names;
  for (const auto& [known, entry] : Current()) {
    if (!Sees(caller, *entry.item)) continue;
    if (known == name) return entry.item;
    names.push_back(known);
  }
  if (!caller.sees_all) {
    return probes::Denied(fmt::format("no {} that you may read is {}", Item::kNoun, Quoted(name)));
  }
  return NotFound(Item::kUnknown,
                  fmt::format("no {} {} {}{}", Item::kNoun, IsGlob(name) ? "matches" : "is named",
                              Quoted(name), DidYouMean(name, names)));
}

template <typename Item>
auto Collection<Item>::Remove(const Globs& globs, bool if_exists, const probes::Caller& caller)
    -> absl::StatusOr<Names> {
  if (globs.empty()) {
    return InvalidArgument("BAD_REQUEST",
                           fmt::format("no {} was named\n  '*' removes all of them", Item::kNoun));
  }
  const std::scoped_lock one_edit(edit_mutex_);
  const Entries before = Current();
  Entries after = before;
  Names names;
  bool is_on_disk = false;
  for (const std::string& glob : globs) {
    absl::Status verdict = if_exists ? absl::OkStatus() : Find(glob, caller).status();
    bool removed = false;
    for (const auto& [name, entry] : before) {
      if (!GlobMatch(glob, name) || !Sees(caller, *entry.item)) continue;
      if (absl::Status allowed = MayReplace(name, entry, true, caller); !allowed.ok()) {
        if (!IsGlob(glob) || !if_exists) verdict = std::move(allowed);
        continue;
      }
      removed = true;
      is_on_disk |= entry.lifetime == v1::LIFETIME_PERSISTENT;
      if (after.erase(name) != 0) *names.Add() = name;
    }
    if (!removed) RETURN_IF_ERROR(verdict);
  }
  if (is_on_disk) RETURN_IF_ERROR(Save(after));
  Install(std::move(after));
  for (const std::string& name : names) spdlog::info("removed the {} {}", Item::kNoun, name);
  return names;
}

template <typename Item>
absl::Status Collection<Item>::Check(const std::vector<Declared<Spec>>& declarations,
                                     const probes::Probes& coming) {
  Entries entries = Current();
  for (const auto& [spec, origin] : declarations) {
    const Entry& entry = entries[spec.name()];
    const bool unchanged = HasSpec(entry, spec);
    // One that stays as it is fails a reload only if it loses a probe by that.
    if (unchanged && entry.item->standing().state != Tap::State::kRunning) continue;
    const absl::Status status = Rehearse(spec, coming);
    const std::string reason = ReasonOf(status);
    if (status.ok() || reason == "FILE_NOT_FOUND" || reason == "MODULE_NOT_LOADED") continue;
    if (!unchanged || reason == "UNKNOWN_EVENT") return WithContext(status, Printable(origin));
  }
  if (entries.size() <= kMaxTaps) return absl::OkStatus();
  return LimitExceeded(fmt::format("that passes the limit of {} {}s", kMaxTaps, Item::kNoun));
}

template <typename Item>
void Collection<Item>::Declare(const std::vector<Declared<Spec>>& declarations,
                               v1::ReloadResponse& report) {
  const std::scoped_lock one_edit(edit_mutex_);
  if (stopping_) return;
  const std::string kind = std::string(Item::kNoun) + " ";
  Entries entries = Current();
  bool takes_over = false;
  std::erase_if(entries, [&](const auto& named) {
    const auto has_name = [&](const auto& one) { return one.spec.name() == named.first; };
    const bool declared = std::ranges::any_of(declarations, has_name);
    takes_over |= declared && named.second.lifetime == v1::LIFETIME_PERSISTENT;
    if (declared || named.second.lifetime != v1::LIFETIME_CONFIGURED) return false;
    report.add_removed(kind + named.first);
    return true;
  });
  for (const auto& [spec, origin] : declarations) {
    Entry& entry = entries[spec.name()];
    entry.lifetime = v1::LIFETIME_CONFIGURED;
    entry.declared_in = origin;
    SetOwner(spec.name(), "").IgnoreError();
    if (HasSpec(entry, spec)) continue;
    *(entry.item ? report.add_changed() : report.add_added()) = kind + spec.name();
    Stored definition;
    *definition.mutable_spec() = spec;
    definition.set_creator(kConfiguration);
    entry.item = Make(std::move(definition));
    entry.item->Start();
  }
  for (const auto& [name, entry] : entries) {
    entry.item->AwaitAttempt();
    const Tap::Standing standing = entry.item->standing();
    if (standing.state != Tap::State::kWaiting) continue;
    report.add_notes(fmt::format("{} waits: {}", Title(name), standing.reason));
  }
  if (const absl::Status saved = takes_over ? Save(entries) : absl::OkStatus(); !saved.ok()) {
    report.add_notes(ToUtf8(MessageOf(saved)));
  }
  Install(std::move(entries));
}

}  // namespace tracerd::recorders

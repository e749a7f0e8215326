#include "lib/tracefs/definition.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "lib/base/text.h"
#include "lib/event/schema.h"
#include "lib/plan/validate.h"
#include "lib/tracefs/fetch_arguments.h"

namespace tracerd::tracefs {
namespace {

// The kernel takes 4094 bytes in a command, of which "r4096:GROUP/EVENT " may take 134.
constexpr size_t kMaxTextBytes = 3950;

// A site fills the words that only others use with constants. Sharing stops before that costs much,
// or could bring an event to a limit of the kernel.
constexpr size_t kMaxSharedWords = 16;
constexpr size_t kMaxSharedArguments = 64;
constexpr size_t kMaxSharedBytes = 2048;
constexpr size_t kMaxSharedTextBytes = 3000;

struct Site {
  uint32_t probe = 0;
  uint32_t index = 0;
  std::string place;
  FetchArguments arguments;
};

struct Event {
  EventLayout layout;
  std::string signature;  // what its sites must agree on, apart from their words
  bool open = false;      // to sites with other words
  std::map<std::string, std::string> word_types;
  std::vector<Site> sites;
};

std::string TextOf(const Site& site, size_t tag, const std::map<std::string, std::string>& words) {
  std::string text = fmt::format("{} {}=\\{}:u32", site.place, kSiteTag, tag);
  for (const auto& [name, type] : words) {
    const auto own = std::ranges::find(site.arguments.words, name, &FetchArgument::name);
    text += fmt::format(" {}={}:{}", name, own == site.arguments.words.end() ? "\\0" : own->source,
                        type);
  }
  for (const auto* list : {&site.arguments.blocks, &site.arguments.texts}) {
    for (const FetchArgument& argument : *list) {
      text += fmt::format(" {}={}:{}", argument.name, argument.source, argument.type);
    }
  }
  return text;
}

Event EventOf(Site site, const internal::ResolvedSite& resolved) {
  Event event{{!resolved.kernel_symbol().empty(), resolved.retprobe(), resolved.role()}};
  event.signature = fmt::format("{} {} {}", event.layout.kernel, resolved.retprobe(),
                                static_cast<int>(resolved.role()));
  size_t count = 0;
  size_t bytes = 0;
  for (const auto* list : {&site.arguments.blocks, &site.arguments.texts}) {
    for (const FetchArgument& argument : *list) {
      event.signature += " " + argument.type;
      bytes += argument.size;
      ++count;
    }
  }
  for (const FetchArgument& word : site.arguments.words) event.word_types[word.name] = word.type;
  event.open = count <= kMaxSharedArguments && bytes <= kMaxSharedBytes &&
               TextOf(site, 0, event.word_types).size() <= kMaxSharedTextBytes;
  event.sites.push_back(std::move(site));
  return event;
}

void Add(Event single, std::vector<Event>& events) {
  for (Event& event : events) {
    if (event.signature != single.signature) continue;
    if (event.word_types != single.word_types) {
      std::map<std::string, std::string> both = event.word_types;
      both.insert(single.word_types.begin(), single.word_types.end());
      if (!event.open || !single.open || both.size() > kMaxSharedWords) continue;
      event.word_types = std::move(both);
    }
    event.open &= single.open;
    event.sites.push_back(std::move(single.sites[0]));
    return;
  }
  events.push_back(std::move(single));
}

absl::Status AddProbe(const internal::ResolvedProbe& probe, uint32_t index, std::string_view file,
                      std::vector<Event>& events) {
  RETURN_IF_ERROR(event::ValidateFields(probe.info().fields()));
  const std::vector<event::Leaf> leaves = event::Flatten(probe.info().fields());
  for (int i = 0; i < probe.sites_size(); ++i) {
    const internal::ResolvedSite& resolved = probe.sites(i);
    if (!internal::SiteRole_IsValid(resolved.role())) {
      return InvalidArgument("BAD_PLAN", "the symbol worker returned a site with an unknown role");
    }
    RETURN_IF_ERROR(plan::Validate(resolved.plan(), leaves, !resolved.kernel_symbol().empty()));
    Site site{index, static_cast<uint32_t>(i)};
    ASSIGN_OR_RETURN(site.place, PlaceOf(resolved, file));
    ASSIGN_OR_RETURN(site.arguments, ToFetchArguments(resolved.plan()));
    Add(EventOf(std::move(site), resolved), events);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> PlaceOf(const internal::ResolvedSite& site, std::string_view file) {
  if (site.kernel_symbol().empty()) {
    const auto plain = [](char c) { return c > ' ' && c <= '~' && c != '#'; };
    if (!file.starts_with('/') || !std::ranges::all_of(file, plain)) {
      return InvalidArgument("BAD_PATH", "tracefs cannot name the file " + Quoted(file));
    }
    const uint64_t semaphore = site.semaphore_offset();
    return fmt::format("{}:{:#x}{}", file, site.file_offset(),
                       semaphore == 0 ? "" : fmt::format("({:#x})", semaphore));
  }
  const std::string& module = site.kernel_module();
  // A module's name, unlike a symbol's, may begin with a digit.
  if (!plan::IsKernelName(site.kernel_symbol()) || !plan::IsKernelName("_" + module)) {
    return InvalidArgument("BAD_SYMBOL", "tracefs cannot name the symbol " +
                                             Quoted(module + ":" + site.kernel_symbol()));
  }
  return fmt::format("{}{}{}+{}", module, module.empty() ? "" : ":", site.kernel_symbol(),
                     site.kernel_offset());
}

absl::StatusOr<std::vector<EventLayout>> LayOutEvents(
    std::span<const internal::ResolvedProbe* const> probes, std::string_view file) {
  std::vector<Event> events;
  for (uint32_t i = 0; i < probes.size(); ++i)
    RETURN_IF_ERROR(AddProbe(*probes[i], i, file, events));
  // What is armed first fires last. A repeat is about the next hit, not one at its own instruction.
  std::ranges::stable_partition(
      events, [](const Event& event) { return event.layout.role == internal::SITE_ROLE_REPEAT; });
  std::vector<EventLayout> layouts;
  for (Event& event : events) {
    for (const Site& site : event.sites) {
      std::string text = TextOf(site, event.layout.sites.size(), event.word_types);
      if (text.size() > kMaxTextBytes) {
        return LimitExceeded(fmt::format(
            "the values pass the kernel's limit of {} characters in one definition; ask for less, "
            "or use several probes",
            kMaxTextBytes));
      }
      event.layout.sites.push_back({site.probe, site.index, std::move(text)});
    }
    layouts.push_back(std::move(event.layout));
  }
  return layouts;
}

}  // namespace tracerd::tracefs

#include "lib/counters/pmu.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "lib/base/fd.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::counters {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr uint32_t kWordBits = 64;

std::optional<std::string> ReadLine(const std::string& path) {
  const absl::StatusOr<std::string> text = ReadFile(path);
  return text.ok() ? std::optional<std::string>(Trim(*text)) : std::nullopt;
}

std::vector<std::string> NamesIn(const std::string& folder) {
  return ListDirectory(folder).value_or(std::vector<std::string>());
}

std::optional<uint32_t> TypeOf(const std::string& pmu) {
  return ParseInteger<uint32_t>(ReadLine(pmu + "/type").value_or(""));
}

std::vector<uint32_t> CpusIn(const std::string& path) {
  return ParseCpuList(ReadLine(path).value_or("")).value_or(std::vector<uint32_t>());
}

void ReadCpus(const std::string& pmu, Counter& counter) {
  counter.cpus = CpusIn(pmu + "/cpumask");
  counter.machine_wide = !counter.cpus.empty();
  if (!counter.machine_wide) counter.cpus = CpusIn(pmu + "/cpus");
}

// Their terms are ids and pointers, which would pass by every check on probes and breakpoints.
bool HasItsOwnSyntax(std::string_view pmu) {
  return pmu == "tracepoint" || pmu == "kprobe" || pmu == "uprobe" || pmu == "breakpoint" ||
         pmu == "software";
}

// Files such as "energy-pkg.unit" describe the event beside them.
bool IsEventFile(std::string_view name) { return name.find('.') == kNone; }

__u64* WordNamed(std::string_view name, perf_event_attr& attributes) {
  if (name == "config") return &attributes.config;
  if (name == "config1") return &attributes.config1;
  return name == "config2" ? &attributes.config2 : nullptr;
}

class Encoder {
 public:
  Encoder(std::string pmu, std::string_view word, Counter& counter)
      : pmu_(std::move(pmu)), word_(word), counter_(counter) {}

  absl::Status AddTerms(std::string_view terms, bool of_named_event) {
    for (const std::string_view term : Split(terms, ',')) {
      const size_t equals = term.find('=');
      const std::string key(term.substr(0, equals));
      const std::string_view text = equals == kNone ? "1" : term.substr(equals + 1);
      if (key == "name" && equals != kNone && !text.empty()) {
        counter_.name = text;
      } else if (of_named_event && (text == "?" || key == "period")) {
        continue;  // for the user to give, and only a suggestion
      } else if (const auto named =
                     equals == kNone && !of_named_event ? File("events", key) : std::nullopt) {
        RETURN_IF_ERROR(AddTerms(*named, true));
        ReadUnit(key);
      } else {
        RETURN_IF_ERROR(Set(key, text));
      }
    }
    return absl::OkStatus();
  }

 private:
  std::optional<std::string> File(std::string_view part, const std::string& name) const {
    if (name.empty() || !IsEventFile(name)) return std::nullopt;
    return ReadLine(fmt::format("{}/{}/{}", pmu_, part, name));
  }

  void ReadUnit(const std::string& event) {
    const std::string stem = pmu_ + "/events/" + event;
    counter_.unit = ReadLine(stem + ".unit").value_or("");
    const std::string scale = ReadLine(stem + ".scale").value_or("1");
    std::from_chars(scale.data(), scale.data() + scale.size(), counter_.scale);
  }

  absl::Status Unknown(const std::string& key) const {
    std::vector<std::string> terms = NamesIn(pmu_ + "/format");
    terms.insert(terms.end(), {"config", "config1", "config2", "name"});
    return BadEvent(
        word_, fmt::format("the PMU has no term or event {}{}\n  its terms are {}", Quoted(key),
                           DidYouMean(key, NamesIn(pmu_ + "/events")), Join(terms, ", ")));
  }

  // A format reads "config:0-7,32-35". The value's bits go to those places, the lowest first.
  absl::Status Set(const std::string& key, std::string_view text) {
    const std::optional<std::string> format =
        WordNamed(key, counter_.attributes) != nullptr ? key + ":0-63" : File("format", key);
    if (!format) return Unknown(key);
    std::optional<uint64_t> value = ParseNumber(text);
    if (!value) return BadEvent(word_, fmt::format("{} needs a number", Quoted(key)));
    const size_t colon = format->find(':');
    __u64* word = WordNamed(format->substr(0, colon), counter_.attributes);
    const auto bits = ParseCpuList(format->substr(colon + 1));
    if (word == nullptr || !bits.ok() || bits->back() >= kWordBits) {
      return BadEvent(word_, fmt::format("{} has the format {}, which cannot be encoded",
                                         Quoted(key), Quoted(*format)));
    }
    for (const uint32_t bit : *bits) {
      *word = (*word & ~(uint64_t{1} << bit)) | (*value & 1) << bit;
      *value >>= 1;
    }
    if (*value == 0) return absl::OkStatus();
    return BadEvent(word_, fmt::format("{} has only {} bits", Quoted(key), bits->size()));
  }

  const std::string pmu_;
  const std::string_view word_;
  Counter& counter_;
};

}  // namespace

std::optional<uint64_t> ParseNumber(std::string_view text) {
  return text.starts_with("0x") ? ParseInteger<uint64_t>(text.substr(2), 16)
                                : ParseInteger<uint64_t>(text);
}

absl::StatusOr<Counter> ParsePmuEvent(const std::string& folder, std::string_view name) {
  const size_t slash = name.find('/');
  const std::string pmu(name.substr(0, slash));
  if (HasItsOwnSyntax(pmu)) {
    return BadEvent(name, "that PMU's events go by their names\n  `tracectl events` lists them");
  }
  const std::string path = folder + "/" + pmu;
  const std::optional<uint32_t> type = TypeOf(path);
  Counter counter =
      MakeCounter(std::string(name), v1::EVENT_KIND_PMU, type.value_or(PERF_TYPE_RAW), 0);
  if (!type) {
    counter.not_supported = "this machine has no PMU named " + Quoted(pmu);
    return counter;
  }
  ReadCpus(path, counter);
  const std::string_view terms = name.substr(slash + 1, name.size() - slash - 2);
  RETURN_IF_ERROR(Encoder(path, name, counter).AddTerms(terms, false));
  return counter;
}

std::vector<std::string> PmuEventNames(const std::string& folder) {
  std::vector<std::string> names;
  for (const std::string& pmu : NamesIn(folder)) {
    for (const std::string& event : NamesIn(fmt::format("{}/{}/events", folder, pmu))) {
      if (IsEventFile(event)) names.push_back(fmt::format("{}/{}/", pmu, event));
    }
  }
  return names;
}

void AssignCores(const std::string& folder, Counter& counter) {
  const uint32_t wanted = counter.attributes.type;
  const bool generic = wanted == PERF_TYPE_HARDWARE || wanted == PERF_TYPE_HW_CACHE;
  int kinds = 0;
  for (const std::string& name : NamesIn(folder)) {
    const std::string pmu = fmt::format("{}/{}", folder, name);
    const std::optional<uint32_t> type = TypeOf(pmu);
    if (!generic && type == wanted) return ReadCpus(pmu, counter);
    const std::vector<uint32_t> cpus =
        generic && type ? CpusIn(pmu + "/cpus") : std::vector<uint32_t>();
    for (const uint32_t cpu : cpus) counter.pmu_by_cpu[cpu] = *type;
    kinds += cpus.empty() ? 0 : 1;
  }
  if (kinds < 2) counter.pmu_by_cpu.clear();
}

}  // namespace tracerd::counters

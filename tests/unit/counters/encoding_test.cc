// Attributes are compared with those that `perf stat -vv` prints, which needs no PMU. Both read the
// same made-up sysfs.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

#include "daemon/counters/model_events.h"
#include "lib/base/fd.h"
#include "lib/base/text.h"
#include "lib/counters/counter.h"
#include "lib/counters/generic.h"
#include "lib/counters/pmu.h"
#include "lib/counters/words.h"
#include "tests/unit/seeded.h"

namespace tracerd::counters {
namespace {

namespace fs = std::filesystem;
using Attributes = std::map<std::string, uint64_t>;
using testing::ElementsAre;
using testing::HasSubstr;

Attributes Of(const perf_event_attr& attributes) {
  return {{"type", attributes.type},
          {"config", attributes.config},
          {"config1", attributes.config1},
          {"config2", attributes.config2},
          {"bp_type", attributes.bp_type},
          {"exclude_user", attributes.exclude_user},
          {"exclude_kernel", attributes.exclude_kernel},
          {"exclude_hv", attributes.exclude_hv},
          {"exclude_host", attributes.exclude_host},
          {"precise_ip", attributes.precise_ip}};
}

class EncodingTest : public testing::Test {
 protected:
  EncodingTest() {
    Write("cpu", {{"type", "4"},
                  {"format/event", "config:0-7,32-35"},
                  {"format/umask", "config:8-15"},
                  {"format/inv", "config:23"},
                  {"format/cmask", "config:24-31"},
                  {"format/ldlat", "config1:0-15"},
                  {"format/odd", "config2:1,3,60-63"},
                  {"events/mem-loads", "event=0xcd,umask=0x1,ldlat=3"}});
  }
  ~EncodingTest() override { fs::remove_all(root_); }

  void Write(const std::string& pmu, const std::map<std::string, std::string>& files) const {
    for (const auto& [name, text] : files) {
      const fs::path path = fs::path(vocabulary_.pmu_folder) / pmu / name;
      fs::create_directories(path.parent_path());
      std::ofstream(path) << text << "\n";
    }
  }

  Counter Parse(const std::string& word) const {
    const auto parsed = ParseCounter(word, vocabulary_);
    EXPECT_TRUE(parsed.ok() && *parsed) << word << ": " << parsed.status();
    return parsed.value_or(std::nullopt).value_or(Counter());
  }

  // Of the first event that perf tries to open. It leaves out what is zero.
  Attributes OfPerf(const std::string& word) const {
    const std::string command =
        fmt::format("SYSFS_PATH={} perf stat -vv -e '{}' true 2>&1", root_, word);
    FILE* pipe = popen(command.c_str(), "re");  // NOLINT(cert-env33-c)
    const std::string output = ReadFile(PathOfFd(fileno(pipe))).value_or("");
    pclose(pipe);
    const size_t begin = output.find("perf_event_attr:");
    if (begin == std::string::npos) return {{output, 0}};
    const std::string block = output.substr(begin, output.find("---", begin) - begin);
    Attributes attributes = Of({});
    for (const std::string_view line : Split(block, '\n')) {
      std::vector<std::string_view> words = Split(line, ' ');
      if (words[0] == "{") words = {words[2], words[4]};  // { bp_addr, config1 } VALUE
      const auto known = attributes.find(std::string(words[0]));
      if (known != attributes.end()) known->second = ParseNumber(words[1]).value_or(UINT64_MAX);
    }
    return attributes;
  }

  const std::string root_ = fmt::format("{}/sysfs-{}", testing::TempDir(), getpid());
  Vocabulary vocabulary_{.pmu_folder = root_ + "/bus/event_source/devices"};
};

TEST_F(EncodingTest, GenericEventsAreAsPerfHasThem) {
  for (const Counter& counter : GenericCounters()) {
    EXPECT_EQ(Of(Parse(counter.name).attributes), OfPerf(counter.name)) << counter.name;
  }
}

TEST_F(EncodingTest, OtherFormsAreAsPerfHasThem) {
  for (const char* word : {"cpu-cycles",
                           "branch-instructions",
                           "idle-cycles-backend",
                           "cs",
                           "faults",
                           "migrations",
                           "cycles:u",
                           "cycles:k",
                           "cycles:uk",
                           "cycles:h",
                           "cycles:G",
                           "instructions:ppp",
                           "LLC-load-misses:up",
                           "r1a8",
                           "rc0:u",
                           "r53003c",
                           "cpu/event=0x3c/",
                           "cpu/event=0xfa8,umask=1,inv,cmask=16/k",
                           "cpu/mem-loads/pp",
                           "cpu/event=1,odd=0x2b/",
                           "cpu/config=0x1a8,config1=5,config2=6/",
                           "mem:0x1000",
                           "mem:0x1000/8:w",
                           "mem:4098/2:rw:u",
                           "mem:0x1001:x"}) {
    EXPECT_EQ(Of(Parse(word).attributes), OfPerf(word)) << word;
  }
}

TEST_F(EncodingTest, ALaterTermReplacesThatOfANamedEvent) {
  const Counter counter = Parse("cpu/mem-loads,ldlat=4,name=slow/u");
  EXPECT_EQ(counter.attributes.config1, 4U);
  EXPECT_EQ(counter.name, "slow");
}

TEST_F(EncodingTest, APackageWideEventHasItsUnitAndItsCpus) {
  Write("power", {{"type", "17"},
                  {"cpumask", "0,8"},
                  {"format/event", "config:0-7"},
                  {"events/energy-pkg", "event=0x02"},
                  {"events/energy-pkg.unit", "Joules"},
                  {"events/energy-pkg.scale", "2.3283064365386962890625e-10"}});
  const Counter counter = Parse("power/energy-pkg/");
  EXPECT_TRUE(counter.machine_wide);
  EXPECT_THAT(counter.cpus, ElementsAre(0, 8));
  EXPECT_EQ(counter.unit, "Joules");
  EXPECT_DOUBLE_EQ(counter.scale, 0x1p-32);
  EXPECT_THAT(PmuEventNames(vocabulary_.pmu_folder),
              ElementsAre("cpu/mem-loads/", "power/energy-pkg/"));
}

TEST_F(EncodingTest, EachKindOfCoreCountsByItsOwnPmu) {
  fs::remove_all(root_);
  Write("cpu_core", {{"type", "4"}, {"cpus", "0-1"}});
  Write("cpu_atom", {{"type", "10"}, {"cpus", "2"}});
  const auto config_on = [&](const std::string& word, uint32_t cpu) -> std::optional<uint64_t> {
    const Counter counter = Parse(word);
    perf_event_attr fitted = counter.attributes;
    return counter.FitToCpu(cpu, fitted) ? std::optional<uint64_t>(fitted.config) : std::nullopt;
  };
  EXPECT_EQ(config_on("instructions", 1), 0x4'0000'0001U);
  EXPECT_EQ(config_on("instructions", 2), 0xa'0000'0001U);
  EXPECT_EQ(config_on("r003c", 1), 0x3cU);
  EXPECT_EQ(config_on("r003c", 2), std::nullopt);
  EXPECT_EQ(config_on("cpu_atom/config=1/", 0), std::nullopt);
  EXPECT_EQ(config_on("page-faults", 2), uint64_t{PERF_COUNT_SW_PAGE_FAULTS});
}

// The codes are those of Intel's manual for Skylake.
TEST_F(EncodingTest, ModelEventsComeFromLibpfm) {
  setenv("LIBPFM_FORCE_PMU", "skl", 1);
  vocabulary_.more = FindModelEvent;
  EXPECT_EQ(Of(Parse("L2_RQSTS.MISS:u").attributes), OfPerf("cpu/event=0x24,umask=0x3f/u"));
  EXPECT_EQ(Of(Parse("skl::uops_issued:any:c=1:i").attributes),
            OfPerf("cpu/event=0x0e,umask=1,cmask=1,inv/"));
  EXPECT_FALSE(FindModelEvent("L2_RQSTS.NOTHING"));
}

TEST_F(EncodingTest, BadTermsAreNamed) {
  for (const auto& [word, problem] :
       std::map<std::string, std::string>{{"cpu/umask=0x100/", "only 8 bits"},
                                          {"cpu/evnt=1/", "its terms are cmask, event"},
                                          {"cpu/mem-load/", "did you mean 'mem-loads'"},
                                          {"cpu/../", "no term"},
                                          {"cpu/event=x/", "needs a number"}}) {
    EXPECT_THAT(MessageOf(ParseCounter(word, vocabulary_).status()), HasSubstr(problem));
  }
}

TEST_F(EncodingTest, SpecsAreNoEvents) {
  vocabulary_.may_be_spec = true;
  for (const char* word : {"read", "rc0", "cycles:12", "cycles n", "mem:12", "mem::swap", "a/b.c:3",
                           "net/http.Get", "cycles%return", "sched:sched_switch", "", ":"}) {
    const auto parsed = ParseCounter(word, vocabulary_);
    EXPECT_TRUE(parsed.ok() && !*parsed) << word;
  }
}

TEST_F(EncodingTest, DamagedWordsGiveEventsOrErrors) {
  Seeded random;
  for (int i = 0; i < 5000; ++i) {
    const std::string list =
        random.Damage("{cycles:u,cpu/event=1,inv/k}:p,mem:a::b+8/4:w:u,r1a8,mem:0x10");
    for (const std::string& word : SplitList(list)) {
      const absl::Status status =
          IsGroup(word) ? MembersOf(word).status() : ParseCounter(word, vocabulary_).status();
      EXPECT_TRUE(status.ok() || ReasonOf(status) == "BAD_EVENT") << word << status;
    }
  }
}

TEST(WordsTest, ListsSplitOnlyBetweenEvents) {
  EXPECT_THAT(SplitList("a, cpu/x=1,y/u,{b,cpu/x,y/}:k,mem:0x10/4,mem:v/8:w,f(int,int),,g p->x,h"),
              ElementsAre("a", "cpu/x=1,y/u", "{b,cpu/x,y/}:k", "mem:0x10/4", "mem:v/8:w",
                          "f(int,int)", "g p->x", "h"));
}

}  // namespace
}  // namespace tracerd::counters

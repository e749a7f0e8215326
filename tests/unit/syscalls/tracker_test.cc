// The orders of records that a kernel under test may never produce, and the string fields of 7.3.

#include "daemon/syscalls/tracker.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/syscall.h>

#include <initializer_list>
#include <map>
#include <string>
#include <vector>

namespace tracerd::syscalls {
namespace {

using testing::ElementsAre;

constexpr uint32_t kPid = 5'000'000;  // beyond every real one

// As Linux 7.3.4 has it.
constexpr char kRenameFormat[] = R"(name: sys_enter_renameat2
ID: 853
format:
	field:unsigned short common_type;	offset:0;	size:2;	signed:0;

	field:int __syscall_nr;	offset:8;	size:4;	signed:1;
	field:int olddfd;	offset:16;	size:8;	signed:0;
	field:const char * oldname;	offset:24;	size:8;	signed:0;
	field:int newdfd;	offset:32;	size:8;	signed:0;
	field:const char * newname;	offset:40;	size:8;	signed:0;
	field:unsigned int flags;	offset:48;	size:8;	signed:0;
	field:__data_loc char[] __oldname_val;	offset:56;	size:4;	signed:0;
	field:__data_loc char[] __newname_val;	offset:60;	size:4;	signed:0;

print fmt: ""
)";

Channel RawChannel(Channel::Role role, const std::string& second_field) {
  const std::string text =
      "name: x\nID: 1\nformat:\n\tfield:long id;\toffset:8;\tsize:8;\tsigned:1;\n\tfield:" +
      second_field + "\n\nprint fmt: \"\"\n";
  return {role, 1, tracefs::TracepointDecoder(*tracefs::ParseFormat(text)), {0, 1}};
}

std::string Words(std::initializer_list<uint64_t> words) {
  return {reinterpret_cast<const char*>(words.begin()), words.size() * sizeof(uint64_t)};
}

class TrackerTest : public testing::Test, private pipeline::Assembler::Owner {
 protected:
  void Enter(uint64_t number, uint64_t first = 0, uint32_t tid = kPid) {
    Send(entry_, Words({0, number, first, 0x100, 0, 0x200, 0, 0}), tid);
  }
  void Exit(uint64_t number, uint64_t result, uint32_t tid = kPid) {
    Send(exit_, Words({0, number, result}), tid);
  }
  void Call(uint64_t number, uint64_t first, uint64_t result, uint32_t tid = kPid) {
    Enter(number, first, tid);
    Exit(number, result, tid);
  }
  void RenameFields(const std::string& from, const std::string& to) {
    constexpr uint64_t kStart = 64;
    const uint64_t first = (from.size() + 1) << 16 | kStart;
    const uint64_t second = (to.size() + 1) << 16 | (kStart + from.size() + 1);
    Send(rename_,
         Words({0, 0, 0, 0x100, 0, 0x200, 0, second << 32 | first}) + from + '\0' + to + '\0',
         kPid);
  }
  void Lose() { tracker_.OnLoss(time_ns_); }

  // A value that is missing is "?", and one that is cut ends in "...".
  std::map<std::string, std::vector<std::string>> texts_;

 private:
  void Send(Channel& channel, const std::string& body, uint32_t tid) {
    const perf::Record record{
        .type = PERF_RECORD_SAMPLE, .time_ns = ++time_ns_, .pid = kPid, .tid = tid, .body = body};
    tracker_.OnRecord(record, {}, channel);
  }

  bool Wants(const perf::Record& /*record*/, uint32_t /*cpu*/) const override { return true; }
  void Emit(const perf::Record& /*record*/, pipeline::Origin /*origin*/,
            std::span<const event::Cell> cells) override {
    ASSERT_EQ(cells.size(), static_cast<size_t>(fields_.size()));
    for (int i = 0; i < fields_.size(); ++i) {
      const char* cut = cells[i].status == event::kTruncated ? "..." : "";
      texts_[fields_[i].name()].push_back(cells[i].missing() ? "?"
                                                             : std::string(cells[i].bytes) + cut);
    }
  }

  const event::Fields fields_ = EventFields();
  Channel entry_ =
      RawChannel(Channel::Role::kEntry, "unsigned long args[6];\toffset:16;\tsize:48;\tsigned:0;");
  Channel exit_ = RawChannel(Channel::Role::kExit, "long ret;\toffset:16;\tsize:8;\tsigned:1;");
  Channel rename_ =
      StringFieldChannel(*FindSignature(SYS_renameat2), *tracefs::ParseFormat(kRenameFormat))
          .value();
  Audience audience_{capture::Target()};
  Inspector inspector_{std::nullopt};
  Tracker tracker_{*this, audience_, inspector_, nullptr};
  uint64_t time_ns_ = 0;
};

TEST_F(TrackerTest, StringFieldsMayComeBeforeOrAfterTheEntry) {
  const std::string start = "/" + std::string(61, 'x');
  RenameFields("/a", "/b");
  Call(SYS_renameat2, 0, 0);
  Enter(SYS_renameat2);
  RenameFields("c", start + "...");
  Exit(SYS_renameat2, 0);
  Call(SYS_renameat2, 0, 0);
  EXPECT_THAT(texts_["path"], ElementsAre("/a", "c", "?"));
  EXPECT_THAT(texts_["file"], ElementsAre("/a", "?", "?"));
  EXPECT_THAT(texts_["file2"], ElementsAre("/b", start + "...", "?"));
}

TEST_F(TrackerTest, ANumberMayBeReusedBeforeItsCloseReturns) {
  Call(SYS_eventfd, 0, 3);
  Enter(SYS_close, 3);
  Call(SYS_epoll_create, 1, 3, kPid + 1);
  Exit(SYS_close, 0);
  Call(SYS_read, 3, 0);
  EXPECT_THAT(texts_["fd_path"],
              ElementsAre("", "", "anon_inode:[eventfd]", "anon_inode:[eventpoll]"));
}

TEST_F(TrackerTest, ACloseWhoseEntryWasNotSeenMayHaveClosedAnything) {
  Call(SYS_eventfd, 0, 3);
  Exit(SYS_close, 0, kPid + 1);
  Call(SYS_read, 3, 0);
  EXPECT_THAT(texts_["fd_path"], ElementsAre("", "?", "?"));
}

TEST_F(TrackerTest, AnEntryFromBeforeALossIsNotPaired) {
  Call(SYS_eventfd, 0, 3);
  Enter(SYS_read, 3);
  Lose();
  Exit(SYS_read, 0);
  EXPECT_THAT(texts_["arg0"], ElementsAre("", "?"));
  EXPECT_THAT(texts_["fd_path"], ElementsAre("", "?"));
}

}  // namespace
}  // namespace tracerd::syscalls

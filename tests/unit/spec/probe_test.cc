#include "lib/spec/probe.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/unit/seeded.h"

namespace tracerd::spec {
namespace {

using Kind = Place::Kind;
using ::testing::HasSubstr;

const std::pair<const char*, Place> kPlaces[] = {
    {"f", {.function = "f"}},
    {"f%return", {.kind = Kind::kReturn, .function = "f"}},
    {"f+0x1c", {.kind = Kind::kOffset, .function = "f", .offset = 28}},
    {"f:4", {.kind = Kind::kLine, .function = "f", .line = 4}},
    {"f@a/b.c:4", {.kind = Kind::kLine, .function = "f", .source = "a/b.c", .line = 4}},
    {"f:4@b.c", {.kind = Kind::kLine, .function = "f", .source = "b.c", .line = 4}},
    {"b.c:12", {.kind = Kind::kLine, .source = "b.c", .line = 12}},
    {"c++/12/vector:9", {.kind = Kind::kLine, .source = "c++/12/vector", .line = 9}},
    {"f;rq=cpu_rq*", {.kind = Kind::kPattern, .function = "f", .pattern = "rq=cpu_rq*"}},
    {"b.c;\"a = b;\"", {.kind = Kind::kPattern, .source = "b.c", .pattern = "a=b;"}},
    {"memcpy@@GLIBC_2.14", {.function = "memcpy", .source = "GLIBC_2.14"}},
    {"%sdt_libc:setjmp", {.kind = Kind::kMarker, .provider = "libc", .marker = "setjmp"}},
    {"sdt_libc:setjmp", {.kind = Kind::kMarker, .provider = "libc", .marker = "setjmp"}},
    {"a::b(int, char*) const:2",
     {.kind = Kind::kLine, .function = "a::b(int, char*) const", .line = 2}},
    {"a::operator+=%return", {.kind = Kind::kReturn, .function = "a::operator+="}},
    {"<a::B as c::D>::e", {.function = "<a::B as c::D>::e"}},
    {"net/http.(*Server).Serve", {.function = "net/http.(*Server).Serve"}},
};

TEST(ProbeTest, ParsesEveryKindOfPlace) {
  for (const auto& [text, place] : kPlaces) {
    for (const std::string name : {"", "in", "group:in"}) {
      const std::string spec = (name.empty() ? "" : name + "=") + text + " x y=a->b";
      const absl::StatusOr<Probe> probe = ParseProbe(spec);
      ASSERT_TRUE(probe.ok()) << probe.status();
      EXPECT_EQ(probe->name, name) << spec;
      EXPECT_EQ(probe->place, place) << spec;
      EXPECT_EQ(probe->arguments.size(), 2) << spec;
    }
  }
}

TEST(ProbeTest, TheCommaFormIsAnotherSpelling) {
  EXPECT_EQ(Spell(*ParseProbe("p:myprobe,@fs/bio.c:162,bv,idx")), "myprobe=fs/bio.c:162 bv idx");
  EXPECT_EQ(Spell(*ParseProbe("r:myretprobe,vfs_read,$rv")), "myretprobe=vfs_read%return $retval");
}

TEST(ProbeTest, DefaultNames) {
  for (const auto& [spec, function, name] : {std::tuple("f", "f", "f"),
                                             {"f%return", "f", "f__return"},
                                             {"f:4", "f", "f_L4"},
                                             {"f+4", "f", "f"},
                                             {"b.c:4", "f", "f"},
                                             {"send", "net::Conn::send(int)", "net_Conn_send"},
                                             {"Run", "main.(*T).Run", "main_T_Run"},
                                             {"%sdt_a:b", "", "sdt_a:b"}}) {
    EXPECT_EQ(DefaultName(ParseProbe(spec)->place, function), name);
  }
  EXPECT_EQ(DefaultName({.kind = Kind::kReturn}, std::string(99, 'f')).size(), kMaxNameBytes);
}

TEST(ProbeTest, TheCaretIsUnderTheMistake) {
  for (const auto& [spec, rest] : {std::pair<std::string, std::string>("f:x", "x"),
                                   {"f:4+2", "+2"},
                                   {"9a=f", "9a=f"},
                                   {"a-b=f", "-b=f"},
                                   {"f%retrun", "retrun"},
                                   {"f(int x", "(int x"},
                                   {"f)", ")"},
                                   {"b.c:0", "0"},
                                   {"%return", "%return"},
                                   {"f:99999999999", "99999999999"},
                                   {"r:a,f:4", "f:4"}}) {
    const std::string message = MessageOf(ParseProbe(spec).status());
    const size_t shown = message.rfind(spec + "\n");
    ASSERT_NE(shown, std::string::npos) << spec << ": " << message;
    const size_t indent = shown - message.rfind('\n', shown);
    const size_t caret = message.rfind('^') - (shown + spec.size()) - indent;
    EXPECT_EQ(spec.substr(caret), rest) << message;
  }
}

TEST(ProbeTest, LimitsAreNamed) {
  EXPECT_THAT(MessageOf(ParseProbe(std::string(64, 'n') + "=f").status()), HasSubstr("63"));
  EXPECT_THAT(MessageOf(ParseProbe(std::string(20000, 'f')).status()), HasSubstr("16384"));
}

TEST(ProbeTest, WhateverParsesHasASpellingThatParsesToTheSame) {
  Seeded random;
  int parsed = 0;
  for (int i = 0; i < 50'000; ++i) {
    const std::string text =
        i % 2 == 0
            ? random.Text("pr.cf:=@;%+,*/1 \\\"'<>()[]", 10)
            : random.Damage(std::string(kPlaces[random.Below(std::size(kPlaces))].first) + " x");
    const absl::StatusOr<Probe> probe = ParseProbe(text);
    if (!probe.ok()) continue;
    ++parsed;
    const absl::StatusOr<Probe> again = ParseProbe(Spell(*probe));
    ASSERT_TRUE(again.ok() && *again == *probe) << text << " is spelled " << Spell(*probe);
  }
  EXPECT_GT(parsed, 5000);
}

TEST(ProbeTest, AnyFunctionNameCanBePastedIntoASpec) {
  Seeded random;
  for (int i = 0; i < 20'000; ++i) {
    const std::string name = random.Text("pr_f:=@;%+,*&~1 \\\"'<>()[]{}#", 12);
    if (name.empty()) continue;
    const absl::StatusOr<Probe> probe = ParseProbe(SpellFunction(name) + "%return x");
    ASSERT_TRUE(probe.ok()) << name << ": " << probe.status();
    ASSERT_EQ(probe->place.function, name);
  }
}

TEST(LineRangeTest, ParsesEachForm) {
  const LineRange file = *ParseLineRange("a.c:10-20");
  EXPECT_EQ(std::tie(file.function, file.source, file.first, file.last),
            std::tuple("", "a.c", 10, 20));
  const LineRange part = *ParseLineRange("f@a.c:2+3");
  EXPECT_EQ(std::tie(part.function, part.source, part.first, part.last),
            std::tuple("f", "a.c", 2, 4));
  EXPECT_FALSE(ParseLineRange("a.c:20-10").ok());
}

}  // namespace
}  // namespace tracerd::spec

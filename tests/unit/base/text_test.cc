#include "lib/base/text.h"

#include <fnmatch.h>
#include <gmock/gmock.h>
#include <iconv.h>

#include "tests/unit/seeded.h"

namespace tracerd {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// The bytes at which the rules of UTF-8 change, and some that a terminal acts on.
constexpr std::string_view kEdgeBytes =
    "a\n\x1b\x7f\x80\x8f\x90\x9b\x9f\xa0\xae\xbf\xc0\xc1\xc2\xdf\xe0\xe2\xed\xef\xf0\xf4\xf5\xff";

bool IconvAccepts(std::string text) {
  static const auto converter = iconv_open("UTF-16LE", "UTF-8");
  std::string converted(4 * text.size() + 4, '\0');
  char *in = text.data(), *out = converted.data();
  size_t in_left = text.size(), out_left = converted.size();
  return iconv(converter, &in, &in_left, &out, &out_left) == 0;
}

TEST(Utf8, RefusesOverlongFormsSurrogatesAndCutCharacters) {
  EXPECT_TRUE(IsUtf8("aé€😀\xf4\x8f\xbf\xbf"));
  for (const char* bad :
       {"\xc0\x80", "\xe0\x9f\xbf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x82"}) {
    EXPECT_FALSE(IsUtf8(bad)) << Printable(bad);
  }
}

TEST(Utf8, ReplacesEachBadByte) { EXPECT_EQ(ToUtf8("é\xff\xe2\x82!"), "é\ufffd\ufffd\ufffd!"); }

TEST(Utf8Property, AgreesWithIconv) {
  Seeded random;
  for (int round = 0; round < 50000; ++round) {
    const std::string text = random.Text(kEdgeBytes, 5);
    ASSERT_EQ(IsUtf8(text), IconvAccepts(text)) << Printable(text);
    ASSERT_TRUE(IconvAccepts(ToUtf8(text))) << Printable(text);
    ASSERT_EQ(ToUtf8(text) == text, IsUtf8(text)) << Printable(text);
  }
}

TEST(Printable, EscapesWhatATerminalWouldActOn) {
  EXPECT_EQ(Printable("é \n\t\r\x1b[2J\x7f\xff"), R"(é \n\t\r\x1b[2J\x7f\xff)");
  EXPECT_EQ(Printable("\u009b"), R"(\xc2\x9b)");
  EXPECT_EQ(Printable("\u202e\u202c"), R"(\xe2\x80\xae\xe2\x80\xac)");
  EXPECT_EQ(Quoted("a\nb"), R"('a\nb')");
}

TEST(PrintableProperty, GivesUtf8WithoutControls) {
  Seeded random;
  for (int round = 0; round < 20000; ++round) {
    const std::string shown = Printable(random.Text(kEdgeBytes, 8));
    ASSERT_TRUE(IconvAccepts(shown));
    ASSERT_EQ(shown.find_first_of("\n\x1b\x7f"), std::string::npos);
    ASSERT_EQ(shown.find("\u009b"), std::string::npos);
    ASSERT_EQ(Printable(shown), shown);
  }
}

TEST(Identifier, IsAsInC) {
  EXPECT_TRUE(IsIdentifier("_a9"));
  for (const char* bad : {"", "9a", "a b", "a\n", "a-b", "é"}) EXPECT_FALSE(IsIdentifier(bad));
}

TEST(Glob, MatchesWholeText) {
  EXPECT_TRUE(GlobMatch("sched:*", "sched:sched_switch"));
  EXPECT_TRUE(GlobMatch("/usr/*.so", "/usr/lib/libc.so"));
  EXPECT_TRUE(GlobMatch("operator[", "operator["));
  EXPECT_FALSE(GlobMatch("read", "readv"));
  EXPECT_TRUE(IsGlob("a[bc]"));
  EXPECT_FALSE(IsGlob("a:b"));
}

TEST(Glob, ManyStarsDoNotMultiplyTheWork) {
  std::string pattern;
  for (int i = 0; i < 200; ++i) pattern += "*a";
  EXPECT_FALSE(GlobMatch(pattern + "b", std::string(5000, 'a')));
}

TEST(GlobProperty, AgreesWithFnmatch) {
  constexpr const char* kItems[] = {"a",    "b",     "*",    "?",   "[ab]",
                                    "[!a]", "[a-c]", "[]a]", "\\*", "/"};
  Seeded random;
  for (int round = 0; round < 50000; ++round) {
    std::string pattern;
    for (size_t n = random.Below(6); n > 0; --n) pattern += kItems[random.Below(std::size(kItems))];
    const std::string text = random.Text("aabbc*]/", 6);
    ASSERT_EQ(GlobMatch(pattern, text), fnmatch(pattern.c_str(), text.c_str(), 0) == 0)
        << pattern << " on " << text;
  }
}

TEST(NearNames, FindsSlipsNearestFirst) {
  const std::vector<std::string> names = {"buf", "length", "lengths", "state", "length"};
  EXPECT_THAT(NearNames("lenght", names), ElementsAre("length", "lengths"));
  EXPECT_THAT(NearNames("lenght", names, 1), ElementsAre("length"));
  EXPECT_THAT(NearNames("STATE", names), ElementsAre("state"));
  EXPECT_THAT(NearNames("other", names), IsEmpty());
  EXPECT_EQ(DidYouMean("bfu", names), "\n  did you mean 'buf'?");
  EXPECT_EQ(DidYouMean("other", names), "");
}

TEST(SyntaxError, PutsTheCaretUnderTheCharacterAsItIsShown) {
  EXPECT_EQ(MessageOf(SyntaxError("f a->", 5, "cut short")), "cut short\n  f a->\n       ^");
  EXPECT_EQ(MessageOf(SyntaxError("é\t!", 3, "bad")), "bad\n  é\\t!\n     ^");
}

TEST(Text, SplitsJoinsAndTrims) {
  EXPECT_THAT(Split(",a,,b c,", ','), ElementsAre("a", "b c"));
  EXPECT_EQ(Join(std::vector<std::string>{"a", "b"}, ", "), "a, b");
  EXPECT_EQ(Trim(" \ta b\r\n"), "a b");
  EXPECT_EQ(Trim(" \n"), "");
}

}  // namespace
}  // namespace tracerd

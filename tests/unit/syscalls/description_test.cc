#include "daemon/syscalls/description.h"

#include <gtest/gtest.h>

#include <string>

#include "daemon/syscalls/sockets.h"

namespace tracerd::syscalls {
namespace {

using std::string_literals::operator""s;

Description Resolved(const Description& directory, std::string_view path, bool cut = false) {
  Description out;
  EXPECT_TRUE(Resolve(&directory, path, cut, out));
  return out;
}

TEST(ResolveTest, GoesUpOnlyWhereNoLinkCanBe) {
  const Description home = *Describe("/home/a");
  EXPECT_EQ(Resolved(home, ".././/b/").shown, "/home/b");
  EXPECT_EQ(Resolved(home, "../../../..").shown, "/");
  const Description beyond = Resolved(Resolved(home, "link"), "../b");
  EXPECT_EQ(beyond.shown, "/home/a/link/../b");
  EXPECT_EQ(beyond.file, "/home/a/b");
  EXPECT_EQ(Resolved(beyond, "/etc").shown, "/etc");
}

TEST(ResolveTest, WhatIsCutStaysTheStartOfThePath) {
  const Description cut = Resolved(*Describe("/a"), "b/..", true);
  EXPECT_EQ(cut.file, "/a/b/..");
  EXPECT_TRUE(Resolved(cut, "c").cut);
  EXPECT_EQ(Resolved(cut, "c").shown, cut.shown);
  EXPECT_FALSE(Resolved(cut, "/c").cut);
}

TEST(ResolveTest, APathDoesNotGrowWithoutBound) {
  Description directory = *Describe("/");
  for (size_t i = 0; i < kMaxPathBytes; ++i) directory = Resolved(directory, "a/..");
  EXPECT_TRUE(directory.cut);
  EXPECT_LT(directory.shown.size(), kMaxPathBytes + 4);
}

TEST(ResolveTest, ARelativePathNeedsADirectory) {
  Description out;
  EXPECT_FALSE(Resolve(nullptr, "a", false, out));
  EXPECT_FALSE(Resolve(Describe("pipe:[1]").get(), "a", false, out));
  EXPECT_EQ(Resolved(*Describe("pipe:[1]"), "").shown, "pipe:[1]");
}

TEST(AddressTest, IsWholeOrEmpty) {
  const std::string v6 = "\x0a\0\x01\xbb"s + std::string(19, '\0') + "\x01";
  EXPECT_EQ(FormatAddress(v6), "[::1]:443");
  for (size_t size = 0; size < v6.size(); ++size) EXPECT_EQ(FormatAddress(v6.substr(0, size)), "");
  EXPECT_EQ(FormatAddress("\x01\0/run/a\0junk"s), "/run/a");
  EXPECT_EQ(FormatAddress("\x01\0\0name"s), "@name");
  EXPECT_EQ(FormatAddress("\x01\0"s), "");
}

}  // namespace
}  // namespace tracerd::syscalls

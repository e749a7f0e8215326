#include "lib/syscalls/table.h"

#include <gtest/gtest.h>

#include <cerrno>
#include <fstream>
#include <sstream>
#include <string>

namespace tracerd::syscalls {
namespace {

TEST(TableTest, HasTheNumbersOfTheSystemsHeader) {
  std::ifstream header("/usr/include/x86_64-linux-gnu/asm/unistd_64.h");
  int checked = 0;
  for (std::string line; std::getline(header, line);) {
    std::string define;
    std::string name;
    int number = 0;
    if (!(std::istringstream(line) >> define >> name >> number)) continue;
    if (number > AllSignatures().back().number) continue;
    ASSERT_NE(FindSignature(number), nullptr) << name;
    EXPECT_EQ("__NR_" + std::string(FindSignature(number)->name), name);
    ++checked;
  }
  EXPECT_GT(checked, 350);
  for (const int64_t number : {-1, 400, 1 << 30}) EXPECT_EQ(FindSignature(number), nullptr);
}

TEST(TableTest, AnAddressIsFollowedByItsLength) {
  for (const Signature& call : AllSignatures()) {
    ASSERT_LE(call.arguments.size(), kMaxArguments) << call.name;
    EXPECT_LT(call.classes, 1U << kClassNames.size()) << call.name;
    EXPECT_FALSE(call.arguments.ends_with('A') || call.arguments.ends_with('B')) << call.name;
  }
}

TEST(TableTest, TellsErrorsFromAddresses) {
  EXPECT_EQ(ErrnoName(ErrnoOf(-ENOENT)), "ENOENT");
  EXPECT_EQ(ErrnoName(512), "ERESTARTSYS");
  EXPECT_EQ(ErrnoOf(-4096), 0);
  EXPECT_EQ(ErrnoName(4000), "");
}

}  // namespace
}  // namespace tracerd::syscalls

#include "lib/base/fd.h"

#include <gmock/gmock.h>

#include <cerrno>
#include <filesystem>

namespace tracerd {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

bool IsOpen(int fd) { return fcntl(fd, F_GETFD) >= 0; }

class Files : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  UniqueFd Create(const std::string& name) {
    return OpenFile(folder_ + "/" + name, O_WRONLY | O_CREAT).value();
  }

  std::string folder_ = testing::TempDir() + "fd test XXXXXX";
};

TEST_F(Files, ADescriptorIsClosedByItsLastOwner) {
  UniqueFd first = Create("a"), second = Create("b");
  const int a = first.get(), b = second.get();
  second = std::move(first);
  EXPECT_TRUE(IsOpen(a));
  EXPECT_FALSE(IsOpen(b));
  { const UniqueFd last = std::move(second); }
  EXPECT_FALSE(IsOpen(a));
}

TEST_F(Files, ChildrenInheritNothing) { EXPECT_EQ(fcntl(Create("a").get(), F_GETFD), FD_CLOEXEC); }

TEST_F(Files, ADescriptorsPathOutlivesTheFilesName) {
  const std::string content = std::string(100'000, '\0') + "end";
  const UniqueFd fd = Create("a");
  ASSERT_EQ(WriteAll(fd.get(), content), 0);
  EXPECT_THAT(ReadLink(PathOfFd(fd.get())).value(), testing::EndsWith("/a"));
  std::filesystem::remove(folder_ + "/a");
  EXPECT_EQ(ReadFile(PathOfFd(fd.get())).value(), content);
}

TEST_F(Files, ADirectoryIsListedInOrder) {
  for (const char* name : {"b", ".hidden", "a"}) Create(name);
  const UniqueFd folder = OpenFile(folder_, O_RDONLY).value();
  EXPECT_THAT(ListDirectory(".", folder.get()).value(), ElementsAre(".hidden", "a", "b"));
}

TEST_F(Files, AnErrorNamesTheFileAndTheCause) {
  EXPECT_THAT(MessageOf(ReadFile(folder_ + "/gone").status()), HasSubstr("/gone: No such file"));
  EXPECT_THAT(MessageOf(ReadFile(folder_).status()), HasSubstr("Is a directory"));
  EXPECT_EQ(WriteAll(OpenFile("/dev/full", O_WRONLY).value().get(), "x"), ENOSPC);
}

TEST(ReadFile, DoesNotTrustASizeOfZero) {
  EXPECT_THAT(ReadFile("/proc/self/status").value(), HasSubstr("Pid:"));
}

}  // namespace
}  // namespace tracerd

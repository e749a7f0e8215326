#include "lib/tracefs/format.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/unit/seeded.h"

namespace tracerd::tracefs {
namespace {

using testing::FieldsAre;
using testing::HasSubstr;

constexpr char kFile[] =
    "name: example\nID: 321\nformat:\n"
    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
    "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
    "\tfield:long state;\toffset:8;\tsize:8;\tsigned:1;\n"
    "\tfield:const char * buf;\toffset:16;\tsize:8;\tsigned:0;\n"
    "\tfield:unsigned long args[6];\toffset:24;\tsize:48;\tsigned:0;\n"
    "\tfield:__u8 saddr[sizeof(struct sockaddr_in6)];\toffset:72;\tsize:28;\tsigned:0;\n"
    "\tfield:__data_loc char[] filename;\toffset:100;\tsize:4;\tsigned:1;\n"
    "\tfield:__rel_loc u32[] ids;\toffset:104;\tsize:4;\tsigned:0;\n"
    "\tfield:char tail[];\toffset:108;\tsize:0;\tsigned:1;\n\n"
    "print fmt: \"ID: 7\nfield:%ld\", REC->state\n";

std::string FileWith(std::string_view field) { return fmt::format("ID: 1\n\tfield:{}\n", field); }

TEST(Format, ReadsEachKindOfField) {
  const Format format = ParseFormat(kFile).value();
  EXPECT_EQ(format.id, 321u);
  EXPECT_THAT(
      format.fields,
      testing::ElementsAre(FieldsAre("state", "long", Storage::kScalar, 8, 8, 0, true),
                           FieldsAre("buf", "const char *", Storage::kScalar, 16, 8, 0, false),
                           FieldsAre("args", "unsigned long", Storage::kArray, 24, 48, 6, false),
                           FieldsAre("saddr", "__u8", Storage::kArray, 72, 28, 0, false),
                           FieldsAre("filename", "char", Storage::kDataLoc, 100, 4, 0, true),
                           FieldsAre("ids", "u32", Storage::kRelLoc, 104, 4, 0, false),
                           FieldsAre("tail", "char", Storage::kArray, 108, 0, 0, true)));
}

TEST(Format, FindsOnlyTheEventsOwnFields) {
  const Format format = ParseFormat(kFile).value();
  EXPECT_EQ(format.Find("buf"), &format.fields[1]);
  EXPECT_EQ(format.Find("common_pid"), nullptr);
}

TEST(Format, RefusesAFileWithoutAnId) {
  EXPECT_THAT(MessageOf(ParseFormat("name: x\nformat:\n").status()), HasSubstr("no ID"));
}

TEST(Format, NamesAFieldThatItCannotRead) {
  for (const char* bad :
       {"int a; offset:8; size:4;", "a; offset:8; size:4; signed:1;",
        "int a; offset:-8; size:4; signed:1;", "int a; offset:4294967295; size:4; signed:1;",
        "__data_loc char[] a; offset:8; size:2; signed:1;"}) {
    EXPECT_THAT(MessageOf(ParseFormat(FileWith(bad)).status()), HasSubstr(bad));
  }
}

TEST(FormatProperty, ReadsBackAnyField) {
  constexpr const char* kTypes[] = {"u8", "unsigned long long", "struct page *", "char *const *"};
  Seeded random;
  for (int round = 0; round < 3000; ++round) {
    const std::string type = kTypes[random.Below(std::size(kTypes))];
    const std::string name = random.Text("abc_", 30) + "x1";
    const uint32_t offset = random.Below(65536), size = random.Below(65536);
    const uint32_t elements = random.Below(3), is_signed = random.Below(2);
    const std::string line =
        fmt::format("{} {}{};\toffset:{};\tsize:{};\tsigned:{};", type, name,
                    elements ? fmt::format("[{}]", elements) : "", offset, size, is_signed);
    ASSERT_THAT(ParseFormat(FileWith(line)).value().fields.at(0),
                FieldsAre(name, type, elements ? Storage::kArray : Storage::kScalar, offset, size,
                          elements, is_signed == 1));
  }
}

TEST(FormatProperty, DamageGivesAnErrorOrFieldsThatAreSafeToUse) {
  Seeded random;
  for (int round = 0; round < 10000; ++round) {
    const std::string text = random.Damage(kFile);
    const absl::StatusOr<Format> format = ParseFormat(text);
    if (!format.ok()) {
      ASSERT_EQ(ReasonOf(format.status()), "BAD_FORMAT") << text;
      continue;
    }
    for (const FormatField& field : format->fields) {
      const bool locator = field.storage == Storage::kDataLoc || field.storage == Storage::kRelLoc;
      ASSERT_TRUE(!field.name.empty() && field.offset < 65536 && field.size < 65536) << text;
      ASSERT_TRUE(!locator || field.size == 4) << text;
    }
  }
}

}  // namespace
}  // namespace tracerd::tracefs

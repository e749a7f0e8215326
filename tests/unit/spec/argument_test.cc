#include "lib/spec/argument.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lib/base/text.h"
#include "tests/unit/seeded.h"

namespace tracerd::spec {
namespace {

using testing::HasSubstr;
using Kind = Expression::Kind;

absl::StatusOr<std::vector<Argument>> Parse(std::string_view text) {
  return ParseArguments(text, 0, Separator::kSpace);
}

std::string Respelled(std::string_view text) {
  const absl::StatusOr<std::vector<Argument>> arguments = Parse(text);
  return arguments.ok() ? Spell(*arguments) : MessageOf(arguments.status());
}

constexpr std::string_view kStandard[] = {
    "a b->c.d *p &v v[3] v[i] v[2..5] m[1][j].x ns::limit this->Base::id",
    "n=((struct header*)p)->length *(unsigned long**)q",
    "p:string q:ustring s:string(len) b:bytes(r->size)[512] argv:string[3] r:errno",
    "%di:s32 +8(%si):string -16(+u0(%sp)):u8[4] $stack $stack2 %eax:b3@4/32",
    "@jiffies @table+8 @0x1000 @+0x40 \\-7 \\\"two words\"",
    "$retval $arg2 $comm $duration $params $vars",
};

TEST(Arguments, KeepTheirStandardSpelling) {
  for (const std::string_view text : kStandard) EXPECT_EQ(Respelled(text), text);
}

TEST(Arguments, HaveOtherSpellings) {
  EXPECT_EQ(Respelled("  %rdi  $rv $arg* v[ 0x10 ] (( const struct a * )p)->b"),
            "%di $retval $params v[16] ((struct a*)p)->b");
  const auto old = ParseArguments("r:name,vfs_read,$rv,count", 15, Separator::kComma);
  ASSERT_TRUE(old.ok()) << old.status();
  EXPECT_EQ(Spell(*old), "$retval count");
}

TEST(Arguments, BindAsInC) {
  const Expression value = Parse("*a->b[1]")->front().value;
  EXPECT_EQ(value.kind, Kind::kDereference);
  EXPECT_EQ(value.operands[0].kind, Kind::kIndex);
  EXPECT_EQ(value.operands[0].operands[0].kind, Kind::kArrow);
  EXPECT_EQ(Parse("(a)")->front().value.kind, Kind::kVariable);
  EXPECT_EQ(Parse("(a)b")->front().value.kind, Kind::kCast);
}

TEST(Arguments, AreRefusedWithTheCause) {
  const std::pair<std::string, std::string> cases[] = {
      {"a->", "name of a member"},
      {"v[5..2]", "the smaller first"},
      {"p:strng", "did you mean 'string'"},
      {"%xmm0", "no register '%xmm0'"},
      {"$arg0", "counted from $arg1"},
      {"x=a x=b", "two fields are named 'x'"},
      {"n=$vars", "takes no name"},
      {"*$comm", "cannot be part"},
      {"a,b", "separated by spaces"},
      {"a:b9@0/8", "within a container"},
      {"1x=a", "no digit first"},
      {"\\\"a\nb\"", "control character"},
      {std::string(1000, '*') + "p", "limit of 32 levels"},
      {std::string(100000, '('), "limit of 32 levels"},
  };
  for (const auto& [text, cause] : cases) EXPECT_THAT(Respelled(text), HasSubstr(cause));
  std::string many;
  for (size_t i = 0; i <= kMaxFields; ++i) many += "a ";
  EXPECT_THAT(Respelled(many), HasSubstr("limit of 128 fields"));
}

TEST(Arguments, ThatParseAreSpelledSoThatTheyParseAlike) {
  Seeded seeded;
  int parsed = 0;
  for (int i = 0; i < 40000; ++i) {
    const std::string text =
        i % 2 == 0 ? seeded.Damage(std::string(kStandard[seeded.Below(std::size(kStandard))]))
                   : seeded.Text("ab1*&()[].->@+:u \\", 9);
    const absl::StatusOr<std::vector<Argument>> first = Parse(text);
    if (!first.ok()) {
      ASSERT_TRUE(IsUtf8(MessageOf(first.status()))) << Printable(text);
      continue;
    }
    ++parsed;
    const absl::StatusOr<std::vector<Argument>> second = Parse(Spell(*first));
    ASSERT_TRUE(second.ok() && *second == *first) << Printable(text) << " became " << Spell(*first);
  }
  EXPECT_GT(parsed, 2000);
}

}  // namespace
}  // namespace tracerd::spec

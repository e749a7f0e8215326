#include "client/tracectl/output/escape.h"

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include "absl/strings/escaping.h"
#include "lib/base/text.h"
#include "tests/unit/seeded.h"

namespace tracerd::tracectl {
namespace {

// Pieces of controls, of valid characters of each length, and of surrogates.
constexpr std::string_view kAlphabet =
    "z\"\\\n\x01\x1b\x7f\xc2\x9b\xc3\xa9\xe2\x80\xae\xed\xa0\xf0\x9f";

TEST(EscapeTest, AnotherParserReadsBackEveryJsonString) {
  Seeded random;
  for (int round = 0; round < 3000; ++round) {
    const std::string text = random.Text(kAlphabet, 12);
    TextBuffer out;
    EXPECT_EQ(AppendJsonString(text, out), IsUtf8(text));
    const std::string json(out.view());
    google::protobuf::Value parsed;
    ASSERT_TRUE(google::protobuf::util::JsonStringToMessage(json, &parsed).ok()) << json;
    ASSERT_EQ(parsed.string_value(), ToUtf8(text));
    ASSERT_EQ(Printable(json), json);
  }
}

TEST(EscapeTest, QuotedTextIsPrintableAndLosesNothing) {
  Seeded random;
  for (int round = 0; round < 3000; ++round) {
    const std::string text = random.Text(kAlphabet, 12);
    TextBuffer out;
    AppendQuoted(text, out);
    const std::string quoted(out.view());
    std::string unescaped;
    ASSERT_TRUE(absl::CUnescape(quoted.substr(1, quoted.size() - 2), &unescaped)) << quoted;
    ASSERT_EQ(unescaped, text);
    ASSERT_EQ(Printable(quoted), quoted);
  }
}

TEST(EscapeTest, MessagesKeepTheirLinesAndSourceItsIndentation) {
  EXPECT_EQ(PrintableLines("a\x1b\n  b"), "a\\x1b\n  b");
  EXPECT_EQ(PrintableSource("\tif\tx\x07"), "        if      x\\x07");
}

}  // namespace
}  // namespace tracerd::tracectl

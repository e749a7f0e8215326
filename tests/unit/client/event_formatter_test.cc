#include "client/tracectl/output/event_formatter.h"

#include <gmock/gmock.h>

#include <cmath>

#include "tests/unit/client/batches.h"

namespace tracerd::tracectl {
namespace {

using event::Cell;
using testing::EndsWith;
using testing::HasSubstr;
using namespace std::string_view_literals;

std::string Lines(EventFormatter& formatter, const client::Batch& batch) {
  TextBuffer out;
  formatter.Append(batch, out);
  return std::string(out.view());
}

std::string Text(const client::Batch& batch) { return Lines(*MakeTextFormatter(), batch); }
std::string Json(const client::Batch& batch) { return Lines(*MakeJsonFormatter(false), batch); }

// Between `mark` and the last `tail` characters.
std::string After(const std::string& line, std::string_view mark, size_t tail) {
  const size_t start = line.find(mark) + mark.size();
  return line.substr(start, line.size() - tail - start);
}

std::string TextOf(const std::string& type, const std::vector<Cell>& cells) {
  return After(Text(Batches().One(FieldX(type), cells)), " x=", 1);
}

std::string JsonOf(const std::string& type, const std::vector<Cell>& cells) {
  return After(Json(Batches().One(FieldX(type), cells)), R"("fields":)", 2);
}

TEST(EventFormatterTest, WritesTheDocumentedLines) {
  const client::Batch batch = Batches().One(
      R"(fields { name: "n" type { kind: KIND_INT size: 4 } }
         fields { name: "next" type { kind: KIND_POINTER size: 8 } }
         fields { name: "path" type { kind: KIND_STRING } })",
      {Bits(1), kNull, Bytes("/etc/hosts")});
  EXPECT_EQ(Json(batch),
            R"({"type":"event","probe":"in","time":"2026-01-02T03:04:05.123456789Z",)"
            R"("mono_ns":629384650566000,"cpu":1,"pid":20159,"tid":20159,"comm":"tst",)"
            R"("fields":{"n":1,"path":"/etc/hosts"},"missing":{"next":"null_pointer"}})"
            "\n");
  EXPECT_EQ(Text(batch),
            "             tst   20159 [001] 629384.650566: in: n=1 next=<missing:null_pointer> "
            "path=\"/etc/hosts\"\n");
}

TEST(EventFormatterTest, FollowsTheClockAcrossSecondsAndBack) {
  Batches batches;
  const uint32_t table = batches.Define("in", "");
  const auto json = MakeJsonFormatter(false), text = MakeTextFormatter();
  const auto expect = [&](uint64_t mono_ns, const char* wall, const char* mono) {
    batches.wall_offset_ns = 0;
    batches.mono_ns = mono_ns;
    batches.Add(table, {});
    const client::Batch batch = batches.Finish();
    EXPECT_THAT(Lines(*json, batch), HasSubstr(wall));
    EXPECT_THAT(Lines(*text, batch), EndsWith(mono));
  };
  expect(7, "1970-01-01T00:00:00.000000007Z", "]     0.000000: in:\n");
  expect(59'999'999'999, "T00:00:59.999999999Z", "]    59.999999: in:\n");
  expect(60'000'000'000, "T00:01:00.000000000Z", "]    60.000000: in:\n");
  expect(59'000'001'000, "T00:00:59.000001000Z", "]    59.000001: in:\n");
}

TEST(EventFormatterTest, TextNamesAThreadAndAHighCpu) {
  Batches batches;
  batches.cpu = 1023;
  batches.task = R"(pid: 5 tid: 6 comm: "a\033[2J\n")";
  EXPECT_THAT(Text(batches.One("", {})), HasSubstr(R"(a\x1b[2J\n     5/6 [1023] )"));
}

TEST(EventFormatterTest, Scalars) {
  const auto expect = [](const char* type, Cell cell, const char* text, const std::string& json) {
    EXPECT_EQ(TextOf(type, {cell}), text);
    EXPECT_EQ(JsonOf(type, {cell}), R"({"x":)" + json + "}");
  };
  expect("kind: KIND_INT size: 8", Bits(INT64_MIN), "-9223372036854775808", "-9223372036854775808");
  expect("kind: KIND_UINT size: 8", Bits(-1), "18446744073709551615", "18446744073709551615");
  expect("kind: KIND_BOOL size: 1", Bits(2), "true", "true");
  expect("kind: KIND_POINTER size: 8", Bits(0xbeef), "0xbeef", R"("0xbeef")");
  expect("kind: KIND_FLOAT size: 4", Float(0.1F), "0.1", "0.1");
  expect("kind: KIND_FLOAT size: 8", Double(-0.0), "-0.0", "-0.0");
  expect("kind: KIND_FLOAT size: 8", Double(1e300), "1e+300", "1e+300");
  expect("kind: KIND_FLOAT size: 8", Double(NAN), "NaN", R"("NaN")");
  expect("kind: KIND_FLOAT size: 4", Float(-INFINITY), "-Infinity", R"("-Infinity")");

  const char* color = R"(kind: KIND_ENUM size: 4 names { name: "RED" value: 2 }
                         names { name: "NONE" value: -1 } names { name: "ALIAS" value: 2 })";
  expect(color, Bits(2), "RED", R"("RED")");
  expect(color, Bits(-1), "NONE", R"("NONE")");
  expect(color, Bits(-7), "-7", "-7");

  // A hint changes the text, and never the JSON.
  expect("kind: KIND_INT size: 2 display: DISPLAY_HEX", Bits(-2), "0xfffe", "-2");
  expect("kind: KIND_INT size: 1 display: DISPLAY_CHARACTER", Bits('A'), "'A'", "65");
  expect("kind: KIND_INT size: 1 display: DISPLAY_CHARACTER", Bits(27), "27", "27");
  expect("kind: KIND_UINT size: 4 display: DISPLAY_SYMBOLIC names { name: 'TIMER' value: 1 }",
         Bits(1), "TIMER", "1");
}

TEST(EventFormatterTest, TextShowsDurationsWithAUnit) {
  const std::string type = "kind: KIND_UINT size: 8 display: DISPLAY_DURATION";
  EXPECT_EQ(TextOf(type, {Bits(999)}), "999ns");
  EXPECT_EQ(TextOf(type, {Bits(1005)}), "1.005us");
  EXPECT_EQ(TextOf(type, {Bits(999'999'999)}), "999.999ms");
  EXPECT_EQ(TextOf(type, {Bits(61'500'000'000)}), "61.500s");
}

TEST(EventFormatterTest, TextUsesEachBitOfFlagsOnce) {
  const std::string type = R"(kind: KIND_UINT size: 4 display: DISPLAY_FLAGS
      names { name: "RW" value: 3 } names { name: "R" value: 1 } names { name: "X" value: 4 })";
  EXPECT_EQ(TextOf(type, {Bits(7)}), "RW|X");
  EXPECT_EQ(TextOf(type, {Bits(0x11)}), "R|0x10");
  EXPECT_EQ(TextOf(type, {Bits(0)}), "0x0");
  EXPECT_EQ(TextOf(type + "names { name: 'NONE' }", {Bits(0)}), "NONE");
  EXPECT_EQ(TextOf(type + "names { name: 'NONE' }", {Bits(8)}), "0x8");
}

TEST(EventFormatterTest, TextNamesKernelAddresses) {
  Batches batches;
  const uint32_t table =
      batches.Define("in", FieldX("kind: KIND_POINTER size: 8 display: DISPLAY_KERNEL_SYMBOL"));
  for (const uint64_t address : {1, 2, 3}) batches.Add(table, {Bits(address)});
  batches.wire =
      FromText<v1::Batch>("symbols { address: 3 name: 'c+0x1' } symbols { address: 1 name: 'a' }");
  EXPECT_THAT(Text(batches.Finish()), testing::MatchesRegex(".* x=a\n.* x=0x2\n.* x=c\\+0x1\n"));
}

TEST(EventFormatterTest, TextOfTracedProgramsStaysText) {
  const std::string type = "kind: KIND_STRING";
  const Cell controls = Bytes("\"\\\n\0\x1b\x7f\xc2\x9b\xe2\x80\xa8é"sv);
  EXPECT_EQ(TextOf(type, {controls}), R"("\"\\\n\x00\x1b\x7f\xc2\x9b\xe2\x80\xa8é")");
  EXPECT_EQ(JsonOf(type, {controls}),
            "{\"x\":\"\\\"\\\\\\n\\u0000\\u001b\\u007f\\u009b\\u2028é\"}");
  EXPECT_EQ(TextOf(type, {Cut("a\xc3")}), R"("a\xc3"...)");
  EXPECT_EQ(JsonOf(type, {Cut("a\xc3")}),
            R"({"x":"a\ufffd"},"truncated":["x"],"raw":{"x":"YcM="})");
}

TEST(EventFormatterTest, BytesAndArrays) {
  EXPECT_EQ(TextOf("kind: KIND_BYTES", {Bytes("\x00\xfe"sv)}), "<00fe>");
  EXPECT_EQ(JsonOf("kind: KIND_BYTES", {Bytes("\x00\xfe"sv)}),
            R"({"x":"00fe"},"raw":{"x":"AP4="})");
  const std::string array = "kind: KIND_ARRAY element { kind: KIND_INT size: 1 }";
  EXPECT_EQ(TextOf(array, {Cut("\x01\xff")}), "[1,-1]...");
  EXPECT_EQ(JsonOf(array, {Cut("\x01\xff")}), R"({"x":[1,-1]},"truncated":["x"])");
  EXPECT_EQ(JsonOf(array, {Bytes("")}), R"({"x":[]})");
}

TEST(EventFormatterTest, MissingMembersAreNamedByTheirPaths) {
  const std::vector<Cell> cells = {kOptimizedOut, kNull, Bytes("b")};
  EXPECT_EQ(TextOf(kShapeType, cells),
            R"({id=<missing:optimized_out>,tags=[<missing:null_pointer>,"b"]})");
  EXPECT_EQ(JsonOf(kShapeType, cells),
            R"({"x":{"tags":[null,"b"]}},)"
            R"("missing":{"x.id":"optimized_out","x.tags[0]":"null_pointer"})");
}

TEST(EventFormatterTest, AStructWithNoMemberLeftIsMissingItself) {
  EXPECT_EQ(TextOf(kShapeType, {kNull, kNull, kNull}), "<missing:null_pointer>");
  EXPECT_EQ(JsonOf(kShapeType, {kNull, kNull, kNull}), R"({},"missing":{"x":"null_pointer"})");
  EXPECT_EQ(JsonOf("kind: KIND_STRUCT", {}), R"({"x":{}})");
}

TEST(EventFormatterTest, OneEventsNotesDoNotReachTheNext) {
  Batches batches;
  const uint32_t table = batches.Define("in", FieldX("kind: KIND_STRING"));
  for (const Cell& cell : {kNull, Cut("\xff"), Bytes("")}) batches.Add(table, {cell});
  EXPECT_THAT(Json(batches.Finish()), EndsWith("\"fields\":{\"x\":\"\"}}\n"));
}

TEST(EventFormatterTest, QuotesOnlyIntegersOf64Bits) {
  const client::Batch batch = Batches().One(
      R"(fields { name: "a" type { kind: KIND_INT size: 8 } }
         fields { name: "b" type { kind: KIND_UINT size: 4 } }
         fields { name: "c" type { kind: KIND_ARRAY element { kind: KIND_UINT size: 8 } } })",
      {Bits(-1), Bits(2), Bytes("\3\0\0\0\0\0\0\0"sv)});
  const std::string line = Lines(*MakeJsonFormatter(true), batch);
  EXPECT_THAT(line, HasSubstr(R"("mono_ns":"629384650566000","cpu":1,)"));
  EXPECT_THAT(line, HasSubstr(R"("fields":{"a":"-1","b":2,"c":["3"]})"));
}

TEST(EventFormatterTest, ShowsTheDetailsOfATask) {
  Batches batches;
  batches.task = R"(pid: 5 tid: 5 comm: "sh" ppid: 4 uid: 0 cmdline: ["sh", "\377"]
                    ancestors { pid: 4 comm: "init" } truncated: "cmdline"
                    missing { key: "exe" value: MISSING_REASON_PROCESS_UNKNOWN })";
  const client::Batch batch = batches.One("", {});
  EXPECT_EQ(After(Text(batch), "in: ", 1),
            R"((ppid=4 uid=0 cmdline=["sh","\xff"]... ancestors=[4:"init"] )"
            R"(exe=<missing:process_unknown>))");
  EXPECT_EQ(After(Json(batch), R"("comm":"sh",)", 2),
            R"("ppid":4,"uid":0,"cmdline":["sh","\ufffd"],"ancestors":[{"pid":4,"comm":"init"}],)"
            R"("fields":{},"missing":{"exe":"process_unknown"},"truncated":["cmdline"],)"
            R"("raw":{"cmdline[1]":"/w=="})");
}

TEST(EventFormatterTest, AFieldKeepsItsNameWhenTheTaskHasTheSame) {
  Batches batches;
  batches.task = R"(comm: "\377")";
  const client::Batch batch =
      batches.One("fields { name: 'comm' type { kind: KIND_STRING } }", {Bytes("\xfe")});
  EXPECT_THAT(Json(batch), HasSubstr(R"("raw":{"comm":"/g==","$comm":"/w=="})"));
}

}  // namespace
}  // namespace tracerd::tracectl

#include "lib/filter/filter.h"

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

#include <array>
#include <bit>

#include "daemon/pipeline/kernel_filter.h"
#include "tests/unit/seeded.h"

namespace tracerd::filter {
namespace {

using testing::HasSubstr;

event::Fields ExampleFields() {
  v1::Schema schema;
  google::protobuf::TextFormat::ParseFromString(R"(
      fields { name: "n" type { kind: KIND_INT size: 4 } }
      fields { name: "big" type { kind: KIND_UINT size: 8 } }
      fields { name: "ratio" type { kind: KIND_FLOAT size: 4 } }
      fields { name: "path" type { kind: KIND_STRING } }
      fields { name: "mode" type { kind: KIND_ENUM size: 4 names { name: "GREEN" value: 2 } } }
      fields { name: "gone" type { kind: KIND_INT size: 4 } }
      fields { name: "pid" type { kind: KIND_INT size: 4 } })",
                                                &schema);
  return schema.fields();
}

Verdict Judge(Term root) {
  const std::array<event::Cell, 7> cells = {{{.bits = static_cast<uint64_t>(-5)},
                                             {.bits = UINT64_MAX},
                                             {.bits = std::bit_cast<uint32_t>(0.1F)},
                                             {.bytes = "/etc/hosts"},
                                             {.bits = 2},
                                             {.status = v1::MISSING_REASON_NULL_POINTER},
                                             {.bits = 1}}};
  v1::Task task;
  task.set_pid(40);
  task.set_comm("nginx");
  return Filter(std::move(root)).Judge({task, 3, cells});
}

Binding Bind(std::string_view text) {
  return BindFilter(spec::ParseFilter(text).value(), ExampleFields());
}

void ExpectAll(Verdict verdict, std::initializer_list<std::string_view> filters) {
  for (const std::string_view text : filters) {
    const Binding binding = Bind(text);
    EXPECT_THAT(binding.problems, testing::IsEmpty()) << text;
    EXPECT_EQ(Judge(binding.root), verdict) << text;
  }
}

std::string InKernel(std::string_view text) {
  static const tracefs::FormatField kField{.name = "w0", .size = 4, .is_signed = true};
  return pipeline::KernelFilter(
      Bind(text).root, true, [](std::string_view path) { return path == "n" ? &kField : nullptr; });
}

TEST(Filter, ComparesByValueWhateverTheWidthAndSign) {
  ExpectAll(Verdict::kTrue,
            {"n == -5", "n < big", "big > 9223372036854775807", "big == 0xffffffffffffffff",
             "ratio == 0.1", "n < ratio", "n < 100ms", "big & 3 == 3", "mode == GREEN",
             R"(mode == "GREEN")", R"(path ~ "/etc/*")", R"(path != "/etc")", "cpu == 3",
             R"(comm ~ "ng*" && !(n > 0))"});
  ExpectAll(Verdict::kFalse, {"big == -1", "n == 4294967291", R"(path !~ "*hosts")", "!n"});
}

TEST(Filter, AFieldHidesAFactOfTheSameName) {
  ExpectAll(Verdict::kTrue, {"pid == 1", "fields.pid == 1", "task.pid == 40"});
}

TEST(Filter, AMissingValueDecidesNothing) {
  ExpectAll(Verdict::kUndecided,
            {"gone == 0", "gone != 0", "!(gone == 0)", "gone > 0 && n < 0", "gone > 0 || n > 0"});
  ExpectAll(Verdict::kTrue, {"missing(gone)", "!missing(n)", "gone > 0 || n < 0"});
  ExpectAll(Verdict::kFalse, {"gone > 0 && n > 0"});
}

TEST(Filter, NamesWhatItCannotBind) {
  EXPECT_THAT(MessageOf(Bind("pth == 1").problems.at(0)), HasSubstr("did you mean 'path'"));
  EXPECT_THAT(MessageOf(Bind("path > 1").problems.begin()->second), HasSubstr("number with text"));
}

TEST(Filter, TheKernelGetsOnlyWhatMeansTheSameThere) {
  EXPECT_EQ(InKernel(R"(n > -3 && path == "x" && comm == "sh")"), R"((w0 > -3) && (COMM == "sh"))");
  for (const char* text :
       {"n > 0 || gone > 0", "n < 4294967296", R"(comm == "a\" || n > 0")", "task.pid == 40"}) {
    EXPECT_EQ(InKernel(text), "") << text;
  }
}

TEST(Filter, DamagedTextIsRefusedWithACaretOrJudged) {
  Seeded random;
  int judged = 0;
  for (int round = 0; round < 5000; ++round) {
    const std::string text =
        random.Damage(R"(!(n >= -0x1f && path ~ "/e\"t*") || missing(gone) && big & 4 != 1.5ms)");
    const auto filter = spec::ParseFilter(text);
    if (!filter.ok()) {
      ASSERT_THAT(MessageOf(filter.status()), HasSubstr("^")) << text;
      continue;
    }
    Judge(BindFilter(*filter, ExampleFields()).root);
    ++judged;
  }
  EXPECT_GT(judged, 0);
}

}  // namespace
}  // namespace tracerd::filter

#include "tracerd/client/event.h"

#include <gmock/gmock.h>

#include "tests/unit/client/batches.h"
#include "tracerd/client/recorder.h"
#include "tracerd/client/subscription.h"

namespace tracerd::client {
namespace {

using std::nullopt;

static_assert(std::ranges::input_range<Batch>);

TEST(EventTest, EventsOfSeveralSchemasKeepTheirOrder) {
  Batches batches;
  const uint32_t a = batches.Define("a", FieldX("kind: KIND_INT size: 4"));
  const uint32_t b = batches.Define("b", FieldX("kind: KIND_UINT size: 1"));
  for (uint64_t i = 0; i < 4; ++i) {
    batches.mono_ns = 100 + i;
    batches.task = "tid: " + std::to_string(i / 2);
    batches.Add(i % 3 == 0 ? b : a, {Bits(i)});
  }
  std::string seen;
  for (const Event& event : batches.Finish()) {
    seen += testing::PrintToString(std::tuple(event.probe()[0] - 'a', event.mono_ns(),
                                              event.task().tid, event.field(0).bits()));
  }
  EXPECT_EQ(seen, "(1, 100, 0, 0)(0, 101, 0, 1)(0, 102, 1, 2)(1, 103, 1, 3)");
}

TEST(EventTest, ABatchOutlivesItsStream) {
  const Batch batch = Batches().One(FieldX("kind: KIND_STRING"), {Bytes("kept")});
  EXPECT_EQ(batch[0].probe(), "in");
  EXPECT_EQ(batch[0].Find("x").value().AsBytes(), "kept");
  EXPECT_EQ(batch[0].Find("y").has_value(), false);
  EXPECT_EQ(batch[0].time().time_since_epoch().count(), 1767323045123456789);
}

TEST(ValueTest, AnIntegerIsGivenOnlyWhereItFits) {
  const Batch negative = Batches().One(FieldX("kind: KIND_INT size: 1"), {Bits(-3)});
  EXPECT_EQ(negative[0].field(0).AsInt(), -3);
  EXPECT_EQ(negative[0].field(0).AsUint(), nullopt);
  const Batch huge = Batches().One(FieldX("kind: KIND_UINT size: 8"), {Bits(UINT64_MAX)});
  EXPECT_EQ(huge[0].field(0).AsInt(), nullopt);
  EXPECT_EQ(huge[0].field(0).AsUint(), UINT64_MAX);
  EXPECT_EQ(huge[0].field(0).AsDouble(), nullopt);
  EXPECT_EQ(huge[0].field(0).AsBool(), nullopt);
}

TEST(ValueTest, AMissingValueIsNotAZero) {
  const Batch batch =
      Batches().One(FieldX("kind: KIND_ENUM size: 4 names { name: 'ZERO' }"), {kNull});
  const Value value = batch[0].field(0);
  EXPECT_EQ(value.missing(), MissingReason::kNullPointer);
  EXPECT_EQ(value.AsInt(), nullopt);
  EXPECT_EQ(value.AsName(), nullopt);
}

TEST(ValueTest, AnEnumeratorMatchesByItsOwnWidth) {
  const Batch batch = Batches().One(
      FieldX("kind: KIND_ENUM size: 1 names { name: 'LAST' value: 255 }"), {Bits(-1)});
  EXPECT_EQ(batch[0].field(0).AsName(), "LAST");
}

TEST(ValueTest, ReachesMembersAndElements) {
  const Batch batch = Batches().One(
      FieldX(kShapeType) +
          "fields { name: 'v' type { kind: KIND_ARRAY element { kind: KIND_INT size: 2 } } }",
      {Bits(7), kNull, Cut("long"), Bytes("\x01\x01\xff\xff")});
  const Value shape = batch[0].field(0), tags = shape.Find("tags").value();
  EXPECT_EQ(shape.Find("id").value().AsInt(), 7);
  ASSERT_EQ(tags.size(), 2);
  EXPECT_EQ(tags[0].AsBytes(), nullopt);
  EXPECT_EQ(tags[1].AsBytes(), "long");
  EXPECT_TRUE(tags[1].truncated());
  const Value array = batch[0].field(1);
  ASSERT_EQ(array.size(), 2);
  EXPECT_EQ(array[0].AsInt(), 257);
  EXPECT_EQ(array[1].AsInt(), -1);
}

TEST(BatchDecoderTest, RefusesASchemaWithAnImpossibleType) {
  const auto schema = FromText<v1::Schema>(FieldX("kind: KIND_ARRAY element { kind: KIND_INT }"));
  EXPECT_EQ(ReasonOf(internal::BatchDecoder().AddSchema(schema)), "BAD_SCHEMA");
}

// The library's enums are cast from the API's, so each must end where the API's does.
TEST(NameTest, EnumsHaveTheNumbersOfTheApi) {
  const auto expect_last = [](auto last, std::string_view name) {
    EXPECT_EQ(Name(last), name);
    EXPECT_EQ(Name(static_cast<decltype(last)>(static_cast<int>(last) + 1)), "unknown") << name;
  };
  expect_last(Kind::kList, "list");
  expect_last(MissingReason::kEntryValue, "entry_value");
  expect_last(EventKind::kBreakpoint, "breakpoint");
  expect_last(ProbeState::kThrottled, "throttled");
  expect_last(Change::kUpdated, "updated");
  expect_last(Detail::kPod, "pod");
  expect_last(LossStage::kNetwork, "network");
  expect_last(EndReason::kAccessWithdrawn, "access_withdrawn");
  expect_last(Lifetime::kConfigured, "configured");
  expect_last(RecorderState::kEnded, "ended");
  expect_last(SnapshotKind::kSegment, "segment");
  EXPECT_EQ(static_cast<int>(Display::kCharacter), v1::Display_MAX);
}

}  // namespace
}  // namespace tracerd::client

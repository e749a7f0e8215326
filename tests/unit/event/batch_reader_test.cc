#include "lib/event/batch_reader.h"

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

#include "tests/unit/seeded.h"

namespace tracerd::event {
namespace {

using testing::HasSubstr;

// Spelled out by hand, so that it checks the documented format and not the builder's idea of it.
class BatchReaderTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(
        google::protobuf::TextFormat::ParseFromString(R"pb(
                                                        fields {
                                                          name: "n"
                                                          type { kind: KIND_INT size: 2 }
                                                        }
                                                        fields {
                                                          name: "s"
                                                          type { kind: KIND_STRING }
                                                        }
                                                        fields {
                                                          name: "v"
                                                          type {
                                                            kind: KIND_ARRAY
                                                            element { kind: KIND_UINT size: 2 }
                                                          }
                                                        }
                                                      )pb",
                                                      &schema_));
    ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(R"pb(
                                                                count: 3
                                                                columns {
                                                                  mono_ns: "\1\0\0\0\0\0\0\0"
                                                                           "\2\0\0\0\0\0\0\0"
                                                                           "\3\0\0\0\0\0\0\1"
                                                                  cpu: "\0\0"
                                                                       "\1\0"
                                                                       "\0\1"
                                                                  task_index: "\0\0"
                                                                              "\0\0"
                                                                              "\1\0"
                                                                  table_index: "\0\0"
                                                                               "\1\0"
                                                                               "\0\0"
                                                                  tasks { pid: 1 }
                                                                  tasks { pid: 2 }
                                                                  tables {
                                                                    schema_id: 7
                                                                    count: 2
                                                                    columns {
                                                                      data: "\376\377"
                                                                            "\0\0"
                                                                      status: "\0\2"
                                                                    }
                                                                    columns {
                                                                      data: "abcde"
                                                                      ends: "\2\0\0\0"
                                                                            "\5\0\0\0"
                                                                      status: "\0\200"
                                                                    }
                                                                    columns {
                                                                      data: "\1\0\2\0"
                                                                      ends: "\0\0\0\0"
                                                                            "\4\0\0\0"
                                                                    }
                                                                  }
                                                                  tables { schema_id: 8 count: 1 }
                                                                }
                                                              )pb",
                                                              &batch_));
    leaves_ = Flatten(schema_.fields());
  }

  absl::StatusOr<BatchView> Read() const {
    return ReadBatch(batch_, [this](uint32_t id) {
      return id == 7 ? &leaves_ : id == 8 ? &no_leaves_ : nullptr;
    });
  }

  std::string Problem() const {
    const absl::Status status = Read().status();
    EXPECT_EQ(ReasonOf(status), "BAD_BATCH");
    return MessageOf(status);
  }

  v1::Columns& columns() { return *batch_.mutable_columns(); }
  v1::Column& column(int i) { return *columns().mutable_tables(0)->mutable_columns(i); }

  v1::Schema schema_;
  std::vector<Leaf> leaves_, no_leaves_;
  v1::Batch batch_;
};

TEST_F(BatchReaderTest, GivesEachEventTheNextRowOfItsTable) {
  const auto view = Read();
  ASSERT_TRUE(view.ok()) << view.status();
  EXPECT_THAT(view->events,
              testing::ElementsAre(testing::FieldsAre(1, 0, 0, 0, 0, kNoStack),
                                   testing::FieldsAre(2, 0, 1, 0, 1, kNoStack),
                                   testing::FieldsAre((1ULL << 56) + 3, 1, 0, 1, 256, kNoStack)));
}

TEST_F(BatchReaderTest, ReadsCells) {
  const auto view = Read();
  ASSERT_TRUE(view.ok()) << view.status();
  const std::vector<ColumnView>& table = view->tables[0];
  EXPECT_EQ(static_cast<int64_t>(table[0].Bits(0)), -2);
  EXPECT_EQ(table[0].Status(1), v1::MISSING_REASON_NULL_POINTER);
  EXPECT_EQ(table[1].Bytes(0), "ab");
  EXPECT_EQ(table[1].Bytes(1), "cde");
  EXPECT_EQ(table[1].Status(1), kTruncated);
  EXPECT_EQ(table[2].Bytes(0).size(), 0);
  EXPECT_EQ(table[2].Bytes(1).size(), 4);
}

TEST_F(BatchReaderTest, RefusesACountThatTheColumnsDoNotHold) {
  batch_.set_count(UINT32_MAX);
  EXPECT_THAT(Problem(), HasSubstr("4294967295 events"));
}

TEST_F(BatchReaderTest, RefusesATaskThatIsNotThere) {
  columns().mutable_tasks()->RemoveLast();
  EXPECT_THAT(Problem(), HasSubstr("event 2"));
}

TEST_F(BatchReaderTest, RefusesMoreEventsThanRows) {
  columns().set_table_index(std::string(6, '\0'));
  EXPECT_THAT(Problem(), HasSubstr("2 rows for 3 events"));
}

TEST_F(BatchReaderTest, RefusesAnUnknownSchema) {
  columns().mutable_tables(1)->set_schema_id(9);
  EXPECT_THAT(Problem(), HasSubstr("schema 9"));
}

TEST_F(BatchReaderTest, RefusesTooFewColumns) {
  columns().mutable_tables(0)->mutable_columns()->RemoveLast();
  EXPECT_THAT(Problem(), HasSubstr("3 columns, not 2"));
}

TEST_F(BatchReaderTest, RefusesAShortStatus) {
  column(0).mutable_status()->pop_back();
  EXPECT_THAT(Problem(), HasSubstr("'n'"));
}

TEST_F(BatchReaderTest, RefusesEndsThatGoBack) {
  (*column(1).mutable_ends())[0] = 6;
  EXPECT_THAT(Problem(), HasSubstr("'s'"));
}

TEST_F(BatchReaderTest, RefusesPartOfAnElement) {
  (*column(2).mutable_ends())[0] = 1;
  EXPECT_THAT(Problem(), HasSubstr("'v'"));
}

TEST_F(BatchReaderTest, WhateverItAcceptsLiesWithinTheBatch) {
  Seeded random;
  const std::string wire = batch_.SerializeAsString();
  const google::protobuf::LogSilencer quiet;
  int accepted = 0;
  for (int round = 0; round < 5000; ++round) {
    if (!batch_.ParseFromString(random.Damage(wire))) continue;
    const auto view = Read();
    if (!view.ok()) continue;
    ++accepted;
    for (const EventHead& head : view->events) {
      ASSERT_LT(head.task, columns().tasks_size());
      ASSERT_LT(head.table, view->tables.size());
      for (int i = 0; const ColumnView& each : view->tables[head.table]) {
        const v1::Column& source = columns().tables(head.table).columns(i++);
        const size_t end = each.ends ? each.End(head.row) : (head.row + 1) * each.scalar_size;
        ASSERT_LE(end, source.data().size());
        ASSERT_LE(each.is_scalar() ? 0 : each.Bytes(head.row).size(), end);
      }
    }
  }
  EXPECT_GT(accepted, 0);
}

}  // namespace
}  // namespace tracerd::event

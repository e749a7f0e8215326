// What is intact in a recording is read, whatever has happened to the rest.

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>

#include "lib/recording/frame.h"
#include "lib/recording/writer.h"
#include "tests/unit/recording/samples.h"
#include "tests/unit/seeded.h"

namespace tracerd::recording {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr char kGapOpens[] = "gap { probe: 'a' from { seconds: 3 } }";
constexpr char kGapCloses[] = "gap { probe: 'a' from { seconds: 3 } to { seconds: 6 } }";

// A header, eight chunks of which number i holds the events 2i and 2i + 1, and the last chunk.
class FormatTest : public testing::Test {
 protected:
  FormatTest() {
    ChunkEncoder encoder;
    encoder.Add(SchemaOf("a"));
    for (uint64_t i = 0; i < 8; ++i) {
      encoder.Add(Hits(2 * i, 2));
      chunks_.push_back(encoder.Close());
      whole_ += chunks_.back();
    }
    whole_ += encoder.LastChunk(Delivered(16));
  }

  std::vector<int64_t> IntactIn(const std::string& bytes) const {
    std::vector<int64_t> numbers;
    for (int64_t n = 0; n < 16; ++n) {
      if (bytes.find(chunks_[n / 2]) != std::string::npos) numbers.push_back(n);
    }
    return numbers;
  }

  std::vector<std::string> chunks_;
  std::string whole_ = Header();
};

TEST_F(FormatTest, AWholeFileIsComplete) {
  const Played played = Play(whole_);
  EXPECT_EQ(played.numbers.size(), 16U);
  EXPECT_THAT(played.records, IsEmpty());
  EXPECT_TRUE(played.summary.complete);
}

TEST_F(FormatTest, ACutAtAnyByteGivesTheChunksBeforeItAndOneWarning) {
  for (size_t size = 1; size < whole_.size(); ++size) {
    const std::string cut = whole_.substr(0, size);
    const Played played = Play(cut);
    ASSERT_TRUE(played.status.ok()) << size << played.status;
    ASSERT_EQ(played.numbers, IntactIn(cut)) << size;
    ASSERT_THAT(played.records, ElementsAre("recording_cut")) << size;
    ASSERT_FALSE(played.summary.complete);
  }
}

TEST_F(FormatTest, DamageAnywhereSparesEveryIntactChunk) {
  Seeded random;
  for (int round = 0; round < 500; ++round) {
    const std::string damaged = random.Damage(whole_);
    const Played played = Play(damaged);
    ASSERT_TRUE(played.status.ok()) << played.status;
    // A few bits of a zstd frame do not change what it holds, so there may be more.
    ASSERT_TRUE(std::ranges::includes(played.numbers, IntactIn(damaged))) << round;
    ASSERT_TRUE(std::ranges::includes(IntactIn(whole_), played.numbers)) << round;
    if (played.numbers.size() == 16) continue;
    ASSERT_FALSE(played.summary.complete);
    ASSERT_FALSE(played.records.empty());
  }
}

TEST_F(FormatTest, AChunkThatIsGoneWithoutATraceIsCountedAsLost) {
  whole_.erase(whole_.find(chunks_[3]), chunks_[3].size());
  const Played played = Play(whole_);
  EXPECT_THAT(played.records, ElementsAre("recording_damaged", "lost 2"));
  EXPECT_EQ(played.summary.delivered + played.summary.lost, 16U);
}

TEST_F(FormatTest, AFrameIsFoundAcrossTheEdgeOfARead) {
  for (size_t junk = 65536 - 30; junk <= 65536; ++junk) {
    const Played played = Play(std::string(junk, 'x') + whole_);
    ASSERT_EQ(played.numbers.size(), 16U) << junk;
    ASSERT_THAT(played.records, ElementsAre("recording_damaged"));
  }
}

TEST_F(FormatTest, TracedTextCannotPassForAChunk) {
  Seeded random;
  std::string noise(4096, '\0');
  for (char& c : noise) c = static_cast<char>(random.Bits());
  // Among noise, zstd stores it as it is.
  const std::string text = noise + EncodeFrame(FrameKind::kChunk, "\x0a\x04\x22\x02\x10\x07");
  std::string bytes = RecordingOf({SchemaOf("a"), Hits(101, 1, text)});
  EXPECT_THAT(Play(bytes).texts, ElementsAre("a:" + text + "101"));
  ASSERT_NE(bytes.find(std::string(kMagic.substr(0, 7)) + '\0'), std::string::npos);
  bytes[bytes.find(noise.substr(100, 16))] ^= 1;
  EXPECT_THAT(Play(bytes).records, ElementsAre("recording_damaged", "lost 1"));
}

TEST_F(FormatTest, NonsenseUnderARightChecksumDoesNotSpoilOtherChunks) {
  const google::protobuf::LogSilencer quiet;
  Seeded random;
  const std::string content =
      DecodePayload(DecodeFrameHead(chunks_[0]).value(), chunks_[0].substr(kFrameHeadBytes))
          .value();
  for (int round = 0; round < 500; ++round) {
    const std::string frame = EncodeFrame(FrameKind::kChunk, random.Damage(content));
    const Played played = Play(Header() + frame + chunks_[7], {.filter = "n != 99"});
    ASSERT_TRUE(played.status.ok()) << played.status;
    ASSERT_THAT(played.texts, Contains("a:t14"));
  }
}

TEST_F(FormatTest, BombsAreSkipped) {
  const std::string large = EncodeFrame(FrameKind::kChunk, std::string(kMaxContentBytes + 1, 0));
  EXPECT_THAT(Play(large + whole_).records, ElementsAre("recording_damaged"));

  v1::SubscribeResponse wide = SchemaOf("wide", 2);
  v1::Field& field = *wide.mutable_schema()->add_fields();
  field.set_name(std::string(1 << 20, 'x'));
  field.mutable_type()->set_kind(v1::KIND_LIST);
  for (int i = 0; i < 1000; ++i) {
    field.mutable_type()->add_members()->mutable_type()->set_kind(v1::KIND_STRING);
  }
  EXPECT_THAT(Play(RecordingOf({wide})).records, ElementsAre("recording_damaged"));
}

TEST_F(FormatTest, OtherFilesAreRefused) {
  EXPECT_EQ(ReasonOf(Play("").status), "NOT_A_RECORDING");
  EXPECT_EQ(ReasonOf(Play("PERFILE2 and so on, for a while longer").status), "NOT_A_RECORDING");
  const std::string later("\x89TRC\r\n\x1a\n\2\0\1\0\0\0\0\0\0\0\0\0\x21\xdf\xfa\x57",
                          kFrameHeadBytes);
  EXPECT_EQ(ReasonOf(Play(later).status), "RECORDING_TOO_NEW");
}

TEST(ChunkTest, AnyRunOfChunksTellsOfAnOpenGapOnce) {
  ChunkEncoder encoder;
  std::vector<std::string> chunks;
  for (const auto& message :
       {SchemaOf("a"), Parse(kGapOpens), Hits(4, 1), Hits(5, 1), Parse(kGapCloses), Hits(7, 1)}) {
    encoder.Add(message);
    chunks.push_back(encoder.Close());
  }
  const auto records = [&](const std::string& run, uint64_t events) {
    return Play(Header() + run + encoder.LastChunk(Delivered(events))).records;
  };
  EXPECT_THAT(records(chunks[2] + chunks[3], 2), ElementsAre("gap open"));
  EXPECT_THAT(records(chunks[3] + chunks[4] + chunks[5], 2), ElementsAre("gap open", "gap closed"));
  EXPECT_THAT(records(chunks[5], 1), IsEmpty());
}

TEST(ChunkTest, TheHeaderIsReadAlone) {
  v1::RecordingHeader header = NewHeader();
  header.mutable_firing()->set_probe("slow");
  const UniqueFd file = MemoryFile(EncodeHeader(header) + "damage");
  EXPECT_EQ(ReadHeader(file.get()).value().SerializeAsString(), header.SerializeAsString());
  EXPECT_FALSE(ReadHeader(MemoryFile(EncodeHeader(header).substr(0, 40)).get()).ok());
}

TEST(WriterTest, WhatCouldNotBeWrittenIsToldWhenThereIsRoom) {
  const UniqueFd file = MemoryFile();
  FileWriter writer =
      FileWriter::Start(UniqueFd(fcntl(file.get(), F_DUPFD_CLOEXEC, 0)), {}).value();
  ChunkEncoder encoder;
  const auto append = [&](const std::vector<v1::SubscribeResponse>& messages) {
    for (const auto& message : messages) encoder.Add(message);
    return writer.Append(encoder.Close()).ok();
  };
  ASSERT_TRUE(append({SchemaOf("a"), Hits(1, 1)}));

  std::signal(SIGXFSZ, SIG_IGN);
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{writer.size_bytes() + 30, usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &tight);
  const bool first = append({Hits(2, 3), Parse(kGapOpens), Parse("lost { count: 9 stage: 1 }")});
  const bool second = append({Parse(kGapCloses), Parse("notice { code: 'word' }"), Hits(7, 1)});
  setrlimit(RLIMIT_FSIZE, &usual);
  ASSERT_FALSE(first || second);

  ASSERT_TRUE(append({Hits(8, 1)}));
  ASSERT_TRUE(writer.Finish(encoder.LastChunk(Delivered(6))).ok());
  const Played played = Play(ReadFile(PathOfFd(file.get())).value());
  EXPECT_THAT(played.numbers, ElementsAre(1, 8));
  EXPECT_THAT(played.records, ElementsAre("gap closed", "word", "lost 9", "lost 4"));
  EXPECT_EQ(writer.lost_events(), 4U);
}

}  // namespace
}  // namespace tracerd::recording

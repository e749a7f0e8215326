// The library against a scripted server, for what a real daemon of this version never sends.

#include <gmock/gmock.h>
#include <grpcpp/server_builder.h>

#include "client/tracectl/output/stream_records.h"
#include "tests/unit/client/batches.h"
#include "tracerd/client/client.h"
#include "tracerd/v1/tracer.grpc.pb.h"

namespace tracerd::client {
namespace {

class StreamTest : public testing::Test, public v1::Tracer::Service {
 protected:
  void SetUp() override {
    grpc::ServerBuilder builder;
    builder.AddListeningPort("unix:" + socket_, grpc::InsecureServerCredentials());
    server_ = builder.RegisterService(this).BuildAndStart();
    ASSERT_NE(server_, nullptr);
  }

  grpc::Status Subscribe(grpc::ServerContext*, const v1::SubscribeRequest*,
                         grpc::ServerWriter<v1::SubscribeResponse>* writer) override {
    for (const std::string& text : script_) writer->Write(FromText<v1::SubscribeResponse>(text));
    return grpc::Status::OK;
  }

  Client Connect() const { return Client::Connect(socket_).value(); }

  Stream Play(const std::vector<std::string>& messages) {
    script_ = {"ready { stream_id: 7 }"};
    script_.insert(script_.end(), messages.begin(), messages.end());
    return Connect().Subscribe({}).value();
  }

  template <typename T>
  static std::string NextRecord(Stream& stream) {
    return tracectl::Record(std::get<T>(stream.Next().value())).Text();
  }

  const std::string socket_ = testing::TempDir() + "stream_test." + std::to_string(getpid());
  std::vector<std::string> script_;
  std::unique_ptr<grpc::Server> server_;
};

TEST_F(StreamTest, GivesEachMessageInItsDocumentedForm) {
  Stream stream = Play({"lost { time { seconds: 1 } count: 1200 stage: LOSS_STAGE_RING }",
                        "gap { probe: 'in' from { nanos: 5 } reason: 'file_changed' }",
                        "gap { probe: 'in' from {} to { seconds: 2 } reason: 'file_changed' }",
                        "notice { code: 'resolved_again' probe: 'in' message: 'it was replaced' }",
                        "summary { delivered: 8800 lost: 1200 end_reason: END_REASON_COUNT }"});
  EXPECT_EQ(stream.id(), 7);
  EXPECT_EQ(NextRecord<Lost>(stream),
            R"({"type":"lost","time":"1970-01-01T00:00:01.000000000Z","count":1200,)"
            R"("stage":"ring"})");
  EXPECT_EQ(NextRecord<Gap>(stream),
            R"({"type":"gap","probe":"in","from":"1970-01-01T00:00:00.000000005Z",)"
            R"("reason":"file_changed"})");
  EXPECT_THAT(NextRecord<Gap>(stream), testing::HasSubstr(R"("to":"1970-01-01T00:00:02.0)"));
  EXPECT_EQ(NextRecord<Notice>(stream),
            R"({"type":"notice","time":"1970-01-01T00:00:00.000000000Z","code":"resolved_again",)"
            R"("probe":"in","message":"it was replaced"})");
  EXPECT_EQ(NextRecord<Summary>(stream),
            R"({"type":"summary","delivered":8800,"filtered":0,"undecided":0,"lost":1200,)"
            R"("complete":false,"end_reason":"count"})");
  EXPECT_EQ(ErrorReason(stream.Next().status()), "STREAM_ENDED");
}

TEST_F(StreamTest, TheCursorIsThatOfTheLastMessageWithOne) {
  Stream stream = Play({"notice {} cursor: 'a.1'", "heartbeat {}", "notice {} cursor: 'a.2'"});
  for (const char* cursor : {"a.1", "a.1", "a.2"}) {
    ASSERT_TRUE(stream.Next().ok());
    EXPECT_EQ(stream.cursor(), cursor);
  }
}

TEST_F(StreamTest, SkipsAMessageOfALaterVersion) {
  Stream stream = Play({"", "summary { delivered: 3 }"});
  EXPECT_EQ(std::get<Summary>(stream.Next().value()).delivered, 3);
}

TEST_F(StreamTest, AnEndWithoutASummaryIsAnError) {
  EXPECT_EQ(ErrorReason(Play({}).Next().status()), "CONNECTION_LOST");
}

TEST_F(StreamTest, ADamagedBatchEndsTheStreamForGood) {
  Stream stream = Play({"batch { count: 1 }", "summary {}"});
  EXPECT_EQ(ErrorReason(stream.Next().status()), "BAD_BATCH");
  EXPECT_EQ(ErrorReason(stream.Next().status()), "BAD_BATCH");
}

TEST_F(StreamTest, AnOlderDaemonIsNamedAsTheCause) {
  EXPECT_EQ(ErrorReason(Connect().ListStreams().status()), "UNKNOWN_CALL");
}

TEST_F(StreamTest, AClosedClientMakesNoMoreCalls) {
  const Client client = Connect();
  client.Close();
  EXPECT_EQ(ErrorReason(client.Subscribe({}).status()), "CONNECTION_CLOSED");
  EXPECT_EQ(ErrorReason(client.ListProbes().status()), "CONNECTION_CLOSED");
}

TEST_F(StreamTest, TextThatIsNotUtf8IsRefusedBeforeItIsSent) {
  EXPECT_EQ(ErrorReason(Connect().Subscribe({.target = {.users = {"\xff"}}}).status()), "NOT_UTF8");
}

}  // namespace
}  // namespace tracerd::client

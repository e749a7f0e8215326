// Turns the responses of one daemon, or of recordings, into the library's messages.

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/batch_decoder.h"
#include "client/response_reader.h"
#include "tracerd/client/stream.h"
#include "tracerd/v1/recording.pb.h"

namespace tracerd::client::internal {

class RemoteStream;

// Belongs to one thread. Destroying it abandons the stream.
class MessageReader {
 public:
  explicit MessageReader(std::unique_ptr<ResponseReader> source);
  explicit MessageReader(std::shared_ptr<RemoteStream> remote);

  // Call it before the first Read(). A remote machine's own name replaces the one in `header`.
  absl::Status RecordTo(int fd, v1::RecordingHeader header);

  absl::StatusOr<Message> Read();

  const std::string& cursor() const { return cursor_; }

 private:
  Summary Conclude(const v1::Summary& wire) const;

  template <typename T>
  T WithHost(T message) const {
    message.host = host_;
    return message;
  }

  const std::shared_ptr<RemoteStream> remote_;  // may be null
  const std::string host_;
  std::unique_ptr<ResponseReader> source_;
  BatchDecoder decoder_;
  std::string cursor_;
};

}  // namespace tracerd::client::internal

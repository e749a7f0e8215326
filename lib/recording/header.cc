#include "lib/recording/header.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>

#include "lib/base/text.h"
#include "lib/event/timestamp.h"
#include "lib/recording/frame.h"

namespace tracerd::recording {
namespace {

absl::StatusOr<std::string> ReadAt(int fd, size_t offset, size_t size) {
  std::string bytes(size, '\0');
  const ssize_t count = pread(fd, bytes.data(), size, static_cast<off_t>(offset));
  if (count < 0) return ErrnoError(errno, "cannot read the recording");
  bytes.resize(count);
  return bytes;
}

absl::Status BadHeader() {
  return Error(absl::StatusCode::kDataLoss, "BAD_RECORDING", "the recording's header is damaged");
}

}  // namespace

v1::RecordingHeader NewHeader() {
  utsname names{};
  uname(&names);
  v1::RecordingHeader header;
  header.set_writer_version(TRACERD_VERSION);
  header.set_host(ToUtf8(names.nodename));
  header.set_kernel_release(ToUtf8(names.release));
  *header.mutable_start_time() = event::ToTimestamp(WallNs());
  *header.mutable_create_time() = header.start_time();
  return header;
}

std::string EncodeHeader(const v1::RecordingHeader& header) {
  return EncodeFrame(FrameKind::kHeader, header.SerializeAsString());
}

absl::StatusOr<v1::RecordingHeader> ReadHeader(int fd) {
  ASSIGN_OR_RETURN(const std::string head_bytes, ReadAt(fd, 0, kFrameHeadBytes));
  const std::optional<FrameHead> head = DecodeFrameHead(head_bytes);
  if (!head) return BadHeader();
  RETURN_IF_ERROR(CheckVersion(*head));
  if (head->kind != FrameKind::kHeader) return BadHeader();
  ASSIGN_OR_RETURN(const std::string payload, ReadAt(fd, kFrameHeadBytes, head->payload_bytes));
  const std::optional<std::string> content = DecodePayload(*head, payload);
  v1::RecordingHeader header;
  if (!content || !header.ParseFromString(*content)) return BadHeader();
  return header;
}

}  // namespace tracerd::recording

#include "daemon/resolver/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <span>

#include "lib/base/bytes.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

namespace tracerd::resolver {
namespace {

struct Control {
  alignas(cmsghdr) char bytes[CMSG_SPACE(sizeof(int))] = {};
};

absl::Status Broken() { return absl::UnavailableError("the connection is broken"); }

absl::Status WaitFor(int socket, int16_t events, uint64_t deadline_ns) {
  constexpr uint64_t kLongestWaitMs = 3'600'000;
  for (uint64_t now_ns = 0; (now_ns = MonotonicNs()) < deadline_ns;) {
    pollfd wanted{.fd = socket, .events = events};
    const uint64_t wait_ms = std::min((deadline_ns - now_ns) / kNsPerMs + 1, kLongestWaitMs);
    const int ready = poll(&wanted, 1, static_cast<int>(wait_ms));
    if (ready > 0) return absl::OkStatus();
    if (ready < 0 && errno != EINTR) return Broken();
  }
  return absl::DeadlineExceededError("the time is up");
}

// Keeps the first descriptor in `file`, and closes any other.
void TakeDescriptors(msghdr& header, UniqueFd& file) {
  const cmsghdr* control = CMSG_FIRSTHDR(&header);
  if (control == nullptr || control->cmsg_type != SCM_RIGHTS) return;
  for (size_t at = 0; CMSG_LEN(at + sizeof(int)) <= control->cmsg_len; at += sizeof(int)) {
    UniqueFd received(Load<int>(reinterpret_cast<const char*>(CMSG_DATA(control)) + at));
    if (!file.valid()) file = std::move(received);
  }
}

absl::Status ReadExactly(int socket, std::span<char> into, UniqueFd& file, uint64_t deadline_ns) {
  while (!into.empty()) {
    RETURN_IF_ERROR(WaitFor(socket, POLLIN, deadline_ns));
    Control control;
    iovec part{into.data(), into.size()};
    msghdr header{.msg_iov = &part,
                  .msg_iovlen = 1,
                  .msg_control = control.bytes,
                  .msg_controllen = sizeof control.bytes};
    const ssize_t count = recvmsg(socket, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (count < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    if (count <= 0) return Broken();
    TakeDescriptors(header, file);
    into = into.subspan(count);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Send(int socket, const Parcel& parcel, uint64_t deadline_ns) {
  const auto size = static_cast<uint32_t>(parcel.message.ByteSizeLong());
  std::string bytes(reinterpret_cast<const char*>(&size), sizeof size);
  parcel.message.AppendToString(&bytes);
  for (size_t sent = 0; sent < bytes.size();) {
    RETURN_IF_ERROR(WaitFor(socket, POLLOUT, deadline_ns));
    Control control;
    iovec part{&bytes[sent], bytes.size() - sent};
    msghdr header{.msg_iov = &part, .msg_iovlen = 1};
    if (const int file = parcel.file.get(); sent == 0 && file >= 0) {
      header.msg_control = control.bytes;
      header.msg_controllen = sizeof control.bytes;
      cmsghdr* rights = CMSG_FIRSTHDR(&header);
      rights->cmsg_len = CMSG_LEN(sizeof file);
      rights->cmsg_level = SOL_SOCKET;
      rights->cmsg_type = SCM_RIGHTS;
      std::memcpy(CMSG_DATA(rights), &file, sizeof file);
    }
    const ssize_t count = sendmsg(socket, &header, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR && errno != EAGAIN) return Broken();
    if (count > 0) sent += count;
  }
  return absl::OkStatus();
}

absl::StatusOr<Parcel> Receive(int socket, uint64_t deadline_ns) {
  Parcel parcel;
  char prefix[sizeof(uint32_t)];
  RETURN_IF_ERROR(ReadExactly(socket, prefix, parcel.file, deadline_ns));
  const auto size = Load<uint32_t>(prefix);
  if (size > kMaxMessageBytes) return Broken();
  std::string bytes(size, '\0');
  RETURN_IF_ERROR(ReadExactly(socket, bytes, parcel.file, deadline_ns));
  if (!parcel.message.ParseFromString(bytes)) return Broken();
  return parcel;
}

internal::Failure ToFailure(const absl::Status& status) {
  internal::Failure failure;
  failure.set_code(status.raw_code());
  failure.set_reason(ReasonOf(status));
  failure.set_message(MessageOf(status));
  return failure;
}

absl::Status FromFailure(const internal::Failure& failure) {
  constexpr size_t kMaxTextBytes = 4000;
  constexpr size_t kMaxReasonBytes = 63;
  const bool known =
      failure.code() > 0 && failure.code() <= static_cast<int>(absl::StatusCode::kUnauthenticated);
  const bool named = IsIdentifier(failure.reason()) && failure.reason().size() <= kMaxReasonBytes;
  return Error(known ? static_cast<absl::StatusCode>(failure.code()) : absl::StatusCode::kInternal,
               named ? failure.reason() : "INTERNAL",
               ToUtf8(failure.message().substr(0, kMaxTextBytes)));
}

Parcel Refusal(const absl::Status& status) {
  Parcel parcel;
  *parcel.message.mutable_refused() = ToFailure(status);
  return parcel;
}

}  // namespace tracerd::resolver

// One system call, as the event `tracerd:syscall` tells it.

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/status.h"
#include "lib/syscalls/table.h"
#include "tracerd/client/event.h"

namespace tracerd::tracectl {

// It points into its batch. An empty text is one that the call does not have.
struct SystemCall {
  struct Text {
    std::string_view bytes;
    bool cut = false;
    client::MissingReason missing = client::MissingReason::kNone;
  };

  // In the order of kTextFields.
  enum Which : uint8_t {
    kPath,
    kFdPath = kPath + 2,
    kFile = kFdPath + 2,
    kResultPath = kFile + 2,
    kSocketAddress,
    kTextCount,
  };

  int64_t number = 0;
  const syscalls::Signature* signature = nullptr;  // null if its name is not known
  std::optional<std::array<uint64_t, syscalls::kMaxArguments>> arguments;
  std::optional<int64_t> result;  // unset if it did not return
  std::optional<uint64_t> duration_ns;
  std::array<Text, kTextCount> texts;
  std::optional<std::array<int, 2>> new_fds;

  int error() const { return syscalls::ErrnoOf(result.value_or(0)); }
  // "read", or "syscall_999".
  std::string Name() const;
};

inline constexpr std::array<std::string_view, SystemCall::kTextCount> kTextFields = {
    "path", "path2", "fd_path", "fd2_path", "file", "file2", "result_path", "socket_address"};

// Knows where one schema has its fields.
class SystemCallReader {
 public:
  static absl::StatusOr<SystemCallReader> Create(const client::Schema& schema);

  SystemCall Read(const client::Event& event) const;

 private:
  std::vector<size_t> fields_;
};

}  // namespace tracerd::tracectl

// The ways to show a stream of system calls, signals and page faults.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "client/tracectl/output/text_buffer.h"
#include "client/tracectl/ranking/ranking.h"
#include "client/tracectl/syscalls/call.h"
#include "tracerd/client/event.h"

namespace tracerd::tracectl {

struct Delivery {
  int signal = 0;
  int code = 0;

  // The kernel turns a signal whose default is to end a process into SIGKILL, and ends the other
  // threads of an exiting process in the same way.
  bool is_end() const;
};

struct PageFault {
  bool major = false;
  uint64_t ip = 0;
  uint64_t address = 0;
  const client::Frame* frame = nullptr;  // of `ip`, if that is known
  SystemCall::Text file;                 // that is mapped at `address`; empty for anonymous memory
  std::optional<uint64_t> offset;        // in that file
};

// Serves one stream, and appends to the buffer that it was made with.
class SystemCallView {
 public:
  virtual ~SystemCallView() = default;

  // Comes before the batch's events.
  virtual void Prepare(const client::Batch& /*batch*/) {}
  virtual void Add(const client::Event& event, const SystemCall& call) = 0;
  virtual void Add(const client::Event& event, const Delivery& delivery) = 0;
  virtual void Add(const client::Event& event, const PageFault& fault) = 0;
  virtual void Finish() {}
};

std::unique_ptr<SystemCallView> MakeSystemCallLines(TextBuffer& out);
std::unique_ptr<SystemCallView> MakeSystemCallRecords(bool quote_int64, TextBuffer& out);

// Fails if there is no such column to sort by.
absl::StatusOr<std::unique_ptr<SystemCallView>> MakeSystemCallTotals(RankSettings settings,
                                                                     bool json, TextBuffer& out);

}  // namespace tracerd::tracectl

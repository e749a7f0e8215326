// Adds a probe, and sums one of its integer fields until the traced process exits.
//
//   sum_field /usr/bin/prog 1234 'rd=read_block size' size

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>

#include "tracerd/client/client.h"

namespace {

namespace tc = tracerd::client;

absl::Status SumField(const std::string& file, uint32_t pid, const std::string& spec,
                      const std::string& field) {
  const absl::StatusOr<tc::Client> client = tc::Client::Connect();
  if (!client.ok()) return client.status();

  const auto added = client->AddProbes({spec}, {.file = file});
  if (!added.ok()) return added.status();
  const std::string probe = added->front().probe.name;

  auto stream = client->Subscribe({.events = {probe}, .target = {.pids = {pid}}});
  if (!stream.ok()) return stream.status();
  std::cout << "ready\n" << std::flush;

  int64_t sum = 0;
  const auto summary = stream->ForEachEvent([&](const tc::Event& event) {
    // AsInt() gives nothing for a value that is missing.
    if (const auto value = event.Find(field)) sum += value->AsInt().value_or(0);
  });
  if (!summary.ok()) return summary.status();
  std::cout << "events=" << summary->delivered << " lost=" << summary->lost << " sum=" << sum
            << '\n';

  return client->RemoveProbes({probe}).status();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) {
    std::cerr << "usage: sum_field FILE PID SPEC FIELD\n";
    return 2;
  }
  const absl::Status status =
      SumField(argv[1], std::strtoul(argv[2], nullptr, 10), argv[3], argv[4]);
  if (!status.ok()) std::cerr << tc::ErrorReason(status) << ": " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}

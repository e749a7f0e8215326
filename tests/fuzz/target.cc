#include "tests/fuzz/target.h"

#include <fmt/format.h>
#include <google/protobuf/text_format.h>
#include <sys/mman.h>

#include <cstdlib>

#include "lib/base/text.h"

namespace tracerd::fuzz {

Parts SplitInput(std::string_view input) {
  Parts parts(PartTypes().size());
  for (std::string& part : parts) {
    const size_t end = &part == &parts.back() ? std::string_view::npos : input.find(kSeparator);
    part = input.substr(0, end);
    input = end == std::string_view::npos ? "" : input.substr(end + kSeparator.size());
  }
  return parts;
}

bool ParseText(const std::string& text, google::protobuf::Message& message) {
  const google::protobuf::LogSilencer quiet;
  // The way over the wire refuses what no peer could send, such as a string that is not UTF-8.
  return google::protobuf::TextFormat::ParseFromString(text, &message) &&
         message.ParseFromString(message.SerializeAsString());
}

void Require(bool holds, std::string_view claim) {
  if (holds) return;
  fmt::print(stderr, "this does not hold: {}\n", Printable(claim));
  std::abort();
}

UniqueFd MemoryFile(std::string_view bytes) {
  UniqueFd file(memfd_create("input", MFD_CLOEXEC));
  Require(WriteAll(file.get(), bytes) == 0, "a file in memory can be written");
  return file;
}

}  // namespace tracerd::fuzz

// The main of a fuzz target without libFuzzer: runs each file of a folder.
//
// A file whose name begins with "bad_" must be refused, and every other accepted. That keeps a
// corpus from going stale unnoticed when a language or a message changes.

#include <fmt/format.h>

#include "tests/fuzz/target.h"

int main(int argc, char** argv) {
  using tracerd::fuzz::Require;
  Require(argc == 2, "the one argument is a corpus folder");
  const auto names = tracerd::ListDirectory(argv[1]);
  Require(names.ok() && !names->empty(), "the folder holds inputs");
  int status = 0;
  for (const std::string& name : *names) {
    fmt::print(stderr, "{}\n", name);
    const auto input = tracerd::ReadFile(fmt::format("{}/{}", argv[1], name));
    Require(input.ok(), "the input can be read");
    const bool accepted = tracerd::fuzz::Run(tracerd::fuzz::SplitInput(*input));
    if (accepted != name.starts_with("bad_")) continue;
    fmt::print(stderr, "  was wrongly {}\n", accepted ? "accepted" : "refused");
    status = 1;
  }
  return status;
}

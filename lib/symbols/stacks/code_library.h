// The files that stacks have run through, kept from one question to the next.

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "absl/container/node_hash_map.h"
#include "lib/symbols/stacks/code_file.h"
#include "lib/symbols/stacks/jit_names.h"
#include "lib/symbols/stacks/kernel_code.h"

namespace tracerd::symbols {

// What it gives out lasts until EndQuestion().
class CodeLibrary {
 public:
  // Opens the file that has an id in a StackQuestion.
  using Opener = std::function<absl::StatusOr<OpenedFile>(uint64_t id)>;

  CodeLibrary(Host& host, Opener open);

  // Each is null if it cannot be read.
  CodeFile* File(uint64_t id);
  CodeFile* Vdso();

  const JitNames& Jit(uint64_t id);
  KernelCode& Kernel();

  // Forgets what has not been used for a while, or else all if there is too much.
  void EndQuestion();

 private:
  struct Entry {
    std::unique_ptr<CodeFile> file;
    JitNames jit;
    bool refused = false;  // the next question tries again
    uint64_t used_ns = 0;  // `question_ns_` of the last question that used it
  };

  Host& host_;
  const Opener open_;
  uint64_t question_ns_;  // when the previous question ended
  absl::node_hash_map<uint64_t, Entry> entries_;
  std::optional<std::unique_ptr<CodeFile>> vdso_;
  std::optional<KernelCode> kernel_;
};

}  // namespace tracerd::symbols

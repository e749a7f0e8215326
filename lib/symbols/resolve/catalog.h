// Loads programs, libraries, kernels and modules, and keeps the last few with their indexes.

#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "lib/symbols/files/running_kernel.h"
#include "lib/symbols/places/program.h"

namespace tracerd::symbols {

// The file that a question is about.
struct Subject {
  std::shared_ptr<Program> program;
  Location name;  // as it was asked for, with its links; the path is empty for the kernel
  UniqueFd file;
  std::vector<std::string> notes;
};

class Catalog {
 public:
  explicit Catalog(Host& host);

  Host& host() const { return host_; }
  const std::string& release() const { return release_; }  // of the running kernel

  // A program or library. It is copied, so nothing here stops the file from being overwritten.
  absl::StatusOr<Subject> UserFile(const Location& location);

  // The same for a brief look. The result maps the file, and must go before the question ends.
  absl::StatusOr<std::shared_ptr<Program>> Peek(const Location& location);

  // `vmlinux` may be empty. With `to_arm`, one of another build than the running one is refused.
  absl::StatusOr<Subject> Kernel(const std::string& vmlinux, bool to_arm);

  // By its name or the path of its file.
  absl::StatusOr<Subject> Module(const std::string& module, bool to_arm);

  // Read once for each question, as modules come and go.
  absl::StatusOr<const KernelSymbols*> RunningSymbols();

  // Forgets what may be different when the next question comes.
  void EndQuestion();

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<Program> program;
  };

  std::shared_ptr<Program> Find(const std::string& key);
  std::shared_ptr<Program> Keep(std::string key, std::unique_ptr<Binary> binary,
                                Program::Identity identity);
  absl::StatusOr<std::shared_ptr<Program>> NamedKernelFile(const std::string& path, bool module);
  absl::StatusOr<std::shared_ptr<Program>> Running(const std::string& module);
  absl::StatusOr<DebugFile> FindModule(const std::string& module, const std::string& build_id);

  Host& host_;
  std::string release_;
  std::list<Entry> entries_;  // the last used first
  std::optional<KernelSymbols> running_;
};

}  // namespace tracerd::symbols

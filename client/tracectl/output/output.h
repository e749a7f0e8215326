// Where tracectl writes: data to standard output or a file, and everything else to standard error.

#pragma once

#include <string>
#include <string_view>

#include "lib/base/fd.h"

namespace tracerd::tracectl {

// Unbuffered, so whatever was written has been flushed. SIGPIPE must be ignored.
class Output {
 public:
  // Standard output.
  Output() = default;

  // "" and "-" are standard output. A file keeps its old contents until the first Write().
  static absl::StatusOr<Output> Open(const std::string& path);

  static bool IsStandard(const std::string& path);

  int fd() const { return file_.valid() ? file_.get() : STDOUT_FILENO; }
  bool is_standard() const { return !file_.valid(); }

  // Fails with Closed() if nobody reads any more.
  absl::Status Write(std::string_view data);

  bool ReaderHasGone() const;

  // The error that ends tracectl quietly.
  static absl::Status Closed();
  static bool IsClosed(const absl::Status& status);

 private:
  UniqueFd file_;
  std::string name_ = "standard output";
  bool holds_old_data_ = false;
};

// Writes "tracectl: `message`" to standard error, made printable.
void Say(std::string_view message);

}  // namespace tracerd::tracectl

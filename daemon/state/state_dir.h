// The folder in which a daemon keeps what must outlive it.

#pragma once

#include <google/protobuf/message.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "lib/base/fd.h"

namespace tracerd::state {

// Replaces the file all at once, and returns when it is on disk. Only its owner can read it.
absl::Status WriteDurably(const std::string& path, std::span<const std::string_view> parts);

// Thread-safe, for different files.
class StateDir {
 public:
  // Makes the folder if need be. Fails if another daemon has it.
  static absl::StatusOr<std::unique_ptr<StateDir>> Open(const std::string& path);

  StateDir(std::string path, UniqueFd lock) : path_(std::move(path)), lock_(std::move(lock)) {}

  const std::string& path() const { return path_; }

  // `message` has a field `version`, which these two look after. A file that does not exist is
  // empty. A damaged one is set aside, and is then empty too. One of a later version is an error.
  absl::Status Load(const std::string& name, google::protobuf::Message& message) const;
  absl::Status Save(const std::string& name, google::protobuf::Message& message) const;

 private:
  std::string path_;
  UniqueFd lock_;
};

}  // namespace tracerd::state

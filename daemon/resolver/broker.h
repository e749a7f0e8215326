// Opens files for the symbol worker during one question.
//
// The worker may have been taken over by a file that it read. So it gets only regular files, for
// reading, and of those that not everyone may read, only programs, sources and the files that the
// question itself names. For a confined user, it gets only what that user may read.

#pragma once

#include <sys/stat.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "daemon/resolver/channel.h"
#include "daemon/resolver/resolver.h"
#include "daemon/resolver/unwinder.h"

namespace tracerd::resolver {

class Broker {
 public:
  explicit Broker(const Rights& rights) : rights_(rights) {}

  // Adds to `question` the files of its processes.
  absl::Status AddTargets(internal::Question& question);

  // Makes `question` about that file.
  void SetFile(const FileName& name, internal::Question& question);

  // The reply to the worker's `open`.
  Parcel Open(const internal::FileLocation& location);

  // Lets the worker have these by `open_mapped`. They must outlast the question.
  void OfferMapped(const HeldFiles& files) { mapped_ = &files; }
  Parcel OpenMapped(uint64_t id);

  // The last of them that the worker was given, or null.
  const HeldFile* last_mapped() const { return last_mapped_; }

  absl::StatusOr<FileName> NameOf(const internal::FileLocation& location) const;

  // A descriptor of our own for a file that the worker was given. Fails with the reason
  // FILE_CHANGED if the file was written to since.
  absl::StatusOr<UniqueFd> TakeBack(const UniqueFd& file, std::string_view path) const;

 private:
  absl::Status AddTarget(uint32_t pid, internal::TargetFiles& target);
  uint32_t AddRoot(std::shared_ptr<UniqueFd> root);
  absl::StatusOr<Parcel> TryOpen(const internal::FileLocation& location);

  const Rights& rights_;
  std::vector<std::shared_ptr<UniqueFd>> roots_ = {nullptr};
  std::vector<std::string> named_;
  // Where /proc still has the files that processes run but that have since been replaced.
  std::map<std::pair<uint32_t, std::string>, std::string> unlinked_;
  std::map<std::pair<dev_t, ino_t>, struct stat> given_;
  const HeldFiles* mapped_ = nullptr;
  const HeldFile* last_mapped_ = nullptr;
};

}  // namespace tracerd::resolver

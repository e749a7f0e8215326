// Makes one stream of the messages of chunks, which repeat schemas and open gaps, and which may
// come from different streams that gave one id to different schemas.

#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "lib/base/status.h"
#include "lib/recording/chunk.h"

namespace tracerd::recording {

class Joiner {
 public:
  // Whether the message is news, and not a repeat. A schema keeps its id unless a different one has
  // had it. It then gets another, and so do its tables in later batches.
  //
  // Fails on a schema that is not valid or passes a limit, and on a batch without its schema.
  absl::StatusOr<bool> Admit(v1::SubscribeResponse& message);

 private:
  absl::StatusOr<bool> AdmitSchema(v1::Schema& schema);
  absl::Status Renumber(v1::Batch& batch) const;
  absl::StatusOr<bool> AdmitGap(const v1::Gap& gap);
  absl::Status Remember(size_t bytes);

  std::map<std::string, uint32_t> given_ids_;  // by encoded schema, with the id that it came with
  std::set<uint32_t> taken_ids_;
  uint32_t spare_id_ = UINT32_MAX;
  std::map<uint32_t, uint32_t> current_ids_;  // from the id in the chunk to the one given
  std::set<GapKey> open_gaps_;
  size_t remembered_bytes_ = 0;
};

}  // namespace tracerd::recording

// Turns the daemon's column batches into self-describing rows.

#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "tracerd/v1/event.pb.h"

namespace tracerd::event {

// Serves one stream, whose messages it trusts.
class RowConverter {
 public:
  void AddSchema(const v1::Schema& schema) { schemas_[schema.id()] = schema; }

  // Rows are many times larger than columns, so one batch may become several of about `max_bytes`.
  std::vector<v1::Batch> Convert(const v1::Batch& batch, size_t max_bytes) const;

 private:
  std::map<uint32_t, v1::Schema> schemas_;
};

}  // namespace tracerd::event

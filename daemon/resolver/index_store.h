// The indexes that the worker has made of kernels, kept on disk by build id. Their bytes mean
// nothing to the daemon, and a failure here costs only time.

#pragma once

#include <string>
#include <string_view>

#include "lib/base/fd.h"

namespace tracerd::resolver {

inline constexpr size_t kMaxStoredIndexes = 8;

// With an empty `cache_dir`, nothing is kept. The descriptor is invalid if there is no such index.
UniqueFd OpenIndex(const std::string& cache_dir, std::string_view build_id);
void StoreIndex(const std::string& cache_dir, std::string_view build_id, std::string_view bytes);

}  // namespace tracerd::resolver

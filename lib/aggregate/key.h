// The key of a series as one string of bytes, in which equal values are equal whatever their width.

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "tracerd/v1/aggregate.pb.h"

namespace tracerd::aggregate {

inline constexpr size_t kMaxKeyTextBytes = 256;

// Each of these adds one part to `key`.
void AppendInt(int64_t number, std::string& key);
void AppendUint(uint64_t number, std::string& key);
void AppendBool(bool truth, std::string& key);
void AppendReal(double number, std::string& key);
void AppendText(std::string_view text, bool truncated, std::string& key);
void AppendMissing(int reason, std::string& key);
void AppendPart(const v1::KeyPart& part, std::string& key);

void WriteKey(std::string_view key, v1::Series& series);

}  // namespace tracerd::aggregate

// The frames of which a recording is made. docs/recordings.md gives their layout.
//
// No payload holds the magic bytes, so the search for the next frame after damage is never misled
// by what a traced program wrote, and reads each byte once.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lib/base/status.h"

namespace tracerd::recording {

inline constexpr uint16_t kFormatVersion = 1;
inline constexpr std::string_view kMagic = "\x89TRC\r\n\x1a\n";
inline constexpr size_t kFrameHeadBytes = 24;
inline constexpr size_t kMaxContentBytes = 32 << 20;

enum class FrameKind : uint16_t { kHeader = 1, kChunk = 2 };

struct FrameHead {
  uint16_t version = 0;
  FrameKind kind{};
  uint32_t payload_bytes = 0;
  uint32_t content_bytes = 0;  // once it is decompressed
};

std::string EncodeFrame(FrameKind kind, std::string_view content);

// Nothing, unless `bytes` begins with a whole head that is undamaged and within the limits.
std::optional<FrameHead> DecodeFrameHead(std::string_view bytes);

// The content, or nothing if the payload is damaged.
std::optional<std::string> DecodePayload(const FrameHead& head, std::string_view payload);

// Fails with the reason RECORDING_TOO_NEW.
absl::Status CheckVersion(const FrameHead& head);

}  // namespace tracerd::recording

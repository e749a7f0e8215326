#include "lib/recording/frame.h"

#include <fmt/format.h>
#include <zstd.h>

#include <memory>
#include <new>

#include "absl/strings/str_replace.h"
#include "lib/base/bytes.h"

namespace tracerd::recording {
namespace {

constexpr int kCompressionLevel = 1;
constexpr size_t kMaxPayloadBytes = kMaxContentBytes + kMaxContentBytes / 4;

// In a payload, a zero follows whatever begins like the magic bytes.
constexpr std::string_view kMagicStart = kMagic.substr(0, kMagic.size() - 1);
constexpr std::string_view kEscapedStart("\x89TRC\r\n\x1a\0", kMagic.size());

// Only for the few bytes of a head. A payload has zstd's own checksum.
uint32_t Crc32(std::string_view bytes) {
  uint32_t crc = UINT32_MAX;
  for (const unsigned char byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * 0xedb88320);
  }
  return ~crc;
}

template <typename T>
void Append(std::string& out, T value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

std::string Compress(std::string_view content) {
  std::string packed(ZSTD_compressBound(content.size()), '\0');
  const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(),
                                                                   ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, kCompressionLevel);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  const size_t size =
      ZSTD_compress2(context.get(), packed.data(), packed.size(), content.data(), content.size());
  // With room for the worst case, it fails only for want of memory.
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  packed.resize(size);
  return packed;
}

}  // namespace

std::string EncodeFrame(FrameKind kind, std::string_view content) {
  const std::string packed = Compress(content);
  const std::string payload =
      absl::StrReplaceAll(packed, {{std::string(kMagicStart), std::string(kEscapedStart)}});
  std::string frame;
  frame.reserve(kFrameHeadBytes + payload.size());
  frame += kMagic;
  Append(frame, kFormatVersion);
  Append(frame, kind);
  Append<uint32_t>(frame, payload.size());
  Append<uint32_t>(frame, content.size());
  Append(frame, Crc32(frame));
  frame += payload;
  return frame;
}

std::optional<FrameHead> DecodeFrameHead(std::string_view bytes) {
  ByteCursor cursor(bytes);
  if (cursor.Take(kMagic.size()) != kMagic) return std::nullopt;
  const FrameHead head{.version = cursor.Read<uint16_t>(),
                       .kind = cursor.Read<FrameKind>(),
                       .payload_bytes = cursor.Read<uint32_t>(),
                       .content_bytes = cursor.Read<uint32_t>()};
  const auto crc = cursor.Read<uint32_t>();
  if (!cursor.ok() || crc != Crc32(bytes.substr(0, kFrameHeadBytes - sizeof crc))) {
    return std::nullopt;
  }
  const bool too_large =
      head.payload_bytes > kMaxPayloadBytes || head.content_bytes > kMaxContentBytes;
  if (head.version == kFormatVersion && too_large) return std::nullopt;
  return head;
}

std::optional<std::string> DecodePayload(const FrameHead& head, std::string_view payload) {
  if (payload.size() != head.payload_bytes) return std::nullopt;
  const std::string packed = absl::StrReplaceAll(
      std::string(payload), {{std::string(kEscapedStart), std::string(kMagicStart)}});
  if (ZSTD_getFrameContentSize(packed.data(), packed.size()) != head.content_bytes) {
    return std::nullopt;
  }
  std::string content(head.content_bytes, '\0');
  const size_t size = ZSTD_decompress(content.data(), content.size(), packed.data(), packed.size());
  if (size != content.size()) return std::nullopt;
  return content;
}

absl::Status CheckVersion(const FrameHead& head) {
  if (head.version == kFormatVersion) return absl::OkStatus();
  return FailedPrecondition(
      "RECORDING_TOO_NEW",
      fmt::format("the recording is in format {}, and this program reads format {}\n"
                  "  read it with a later tracectl",
                  head.version, kFormatVersion));
}

}  // namespace tracerd::recording

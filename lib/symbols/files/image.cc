#include "lib/symbols/files/image.h"

#include <fmt/format.h>
#include <lzma.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include <cerrno>
#include <cstring>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::symbols {
namespace {

constexpr std::string_view kXzMagic = "\xfd\x37zXZ";
constexpr std::string_view kZstdMagic = "\x28\xb5\x2f\xfd";
constexpr size_t kBlockBytes = 1 << 17;
constexpr size_t kMaxUnpackedBytes = size_t{1} << 30;

bool UnpackXz(std::string_view packed, std::string& out) {
  lzma_stream stream = LZMA_STREAM_INIT;
  const absl::Cleanup end = [&] { lzma_end(&stream); };
  lzma_ret result = lzma_stream_decoder(&stream, kMaxUnpackedBytes, 0);
  stream.next_in = reinterpret_cast<const uint8_t*>(packed.data());
  stream.avail_in = packed.size();
  std::vector<char> block(kBlockBytes);
  while (result == LZMA_OK && out.size() <= kMaxUnpackedBytes) {
    stream.next_out = reinterpret_cast<uint8_t*>(block.data());
    stream.avail_out = block.size();
    result = lzma_code(&stream, LZMA_FINISH);
    out.append(block.data(), block.size() - stream.avail_out);
  }
  return result == LZMA_STREAM_END;
}

bool UnpackZstd(std::string_view packed, std::string& out) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  ZSTD_inBuffer input{packed.data(), packed.size(), 0};
  std::vector<char> block(kBlockBytes);
  while (context && out.size() <= kMaxUnpackedBytes) {
    ZSTD_outBuffer output{block.data(), block.size(), 0};
    const size_t pending = ZSTD_decompressStream(context.get(), &output, &input);
    if (ZSTD_isError(pending) != 0) return false;
    out.append(block.data(), output.pos);
    if (input.pos == input.size && (pending == 0 || output.pos == 0)) return pending == 0;
  }
  return false;
}

absl::Status ReadWhole(int fd, std::span<char> into, std::string_view name) {
  for (size_t done = 0; done < into.size();) {
    const ssize_t count = pread(fd, &into[done], into.size() - done, static_cast<off_t>(done));
    if (count < 0) return ErrnoError(errno, "cannot read " + Quoted(name));
    if (count == 0) {
      return FailedPrecondition("BAD_FILE", Quoted(name) + " shrank while it was read; try again");
    }
    done += count;
  }
  return absl::OkStatus();
}

}  // namespace

void Image::Unmap::operator()(char* memory) const { munmap(memory, size); }

absl::StatusOr<Image> Image::Map(int fd, size_t size, std::string_view name) {
  Image image;
  if (size == 0) return image;
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_NORESERVE | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
  if (memory == MAP_FAILED) return ErrnoError(errno, "cannot load " + Quoted(name));
  image.memory_ = {static_cast<char*>(memory), Unmap{size}};
  return image;
}

absl::StatusOr<Image> Image::Copy(std::string_view bytes, std::string_view name) {
  ASSIGN_OR_RETURN(Image image, Map(-1, bytes.size(), name));
  bytes.copy(image.data(), bytes.size());
  return image;
}

absl::StatusOr<Image> Image::Read(int fd, Hold hold, std::string_view name) {
  struct stat status {};
  if (fstat(fd, &status) != 0) return ErrnoError(errno, "cannot read " + Quoted(name));
  const auto size = static_cast<uint64_t>(status.st_size);
  if (size > kMaxFileBytes) {
    return LimitExceeded(fmt::format("{} has {}, and the limit for one file is {}", Quoted(name),
                                     FormatSize(size), FormatSize(kMaxFileBytes)));
  }
  ASSIGN_OR_RETURN(Image image, Map(hold == Hold::kMap ? fd : -1, size, name));
  if (hold == Hold::kCopy) RETURN_IF_ERROR(ReadWhole(fd, {image.data(), size}, name));
  if (!image.bytes().starts_with(kXzMagic) && !image.bytes().starts_with(kZstdMagic)) return image;
  // Offsets into an unpacked copy would mean nothing to a uprobe.
  if (hold == Hold::kCopy) return image;
  ASSIGN_OR_RETURN(const std::string unpacked, Decompress(image.bytes(), name));
  return Copy(unpacked, name);
}

absl::StatusOr<std::string> Decompress(std::string_view packed, std::string_view name) {
  std::string out;
  if (packed.starts_with(kXzMagic) ? UnpackXz(packed, out) : UnpackZstd(packed, out)) return out;
  if (out.size() > kMaxUnpackedBytes) {
    return LimitExceeded(fmt::format("{} unpacks to more than the limit of {}", Quoted(name),
                                     FormatSize(kMaxUnpackedBytes)));
  }
  return FailedPrecondition(
      "BAD_FILE", fmt::format("{} has damaged compressed data; install it again", Quoted(name)));
}

}  // namespace tracerd::symbols

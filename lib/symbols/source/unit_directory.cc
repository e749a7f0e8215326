#include "lib/symbols/source/unit_directory.h"

#include <lzma.h>

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "lib/symbols/source/unit_scan.h"

namespace tracerd::symbols {
namespace {

constexpr uint32_t kVersion = 1;
enum Word : size_t { kChecksum, kOwnVersion, kInfoSize, kFunctions, kEntries, kFirstPosition };

void AppendWord(std::string& bytes, size_t word) {
  const auto narrow = static_cast<uint32_t>(word);
  bytes.append(reinterpret_cast<const char*>(&narrow), sizeof narrow);
}

uint32_t ChecksumOf(std::string_view bytes) {
  bytes.remove_prefix(std::min(bytes.size(), sizeof(uint32_t)));
  return lzma_crc32(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), 0);
}

std::optional<std::string> Make(const ElfFile& file, size_t info_size) {
  using Entries = std::vector<std::pair<std::string_view, std::string>>;
  std::unordered_map<std::string_view, std::string> functions;
  Entries units;
  const bool scanned = ScanUnits(file, [&](std::string_view name, bool of_unit, uint32_t unit) {
    if (!name.empty())
      AppendWord(of_unit ? units.emplace_back(name, "").second : functions[name], unit);
  });
  if (!scanned) return std::nullopt;
  Entries entries(std::make_move_iterator(functions.begin()),
                  std::make_move_iterator(functions.end()));
  std::sort(entries.begin(), entries.end());
  entries.insert(entries.end(), units.begin(), units.end());

  std::string bytes;
  for (const size_t word :
       {size_t{0}, size_t{kVersion}, info_size, functions.size(), entries.size()}) {
    AppendWord(bytes, word);
  }
  const size_t start = (kFirstPosition + entries.size() + 1) * sizeof(uint32_t);
  std::string body;
  for (const auto& [name, offsets] : entries) {
    AppendWord(bytes, start + body.size());
    body.append(name).append(1, '\0').append(offsets);
  }
  AppendWord(bytes, start + body.size());
  bytes += body;
  const uint32_t checksum = ChecksumOf(bytes);
  std::memcpy(bytes.data(), &checksum, sizeof checksum);
  return bytes;
}

void AddUnits(std::string_view units, std::vector<uint32_t>& out) {
  for (ByteCursor cursor(units); cursor.rest().size() >= sizeof(uint32_t);) {
    out.push_back(cursor.Read<uint32_t>());
  }
}

}  // namespace

std::optional<UnitDirectory> UnitDirectory::Of(Host& host, const ElfFile& file) {
  const size_t info_size = file.SectionNamed(".debug_info").bytes.size();
  UnitDirectory stored(host.LoadIndex(file.build_id()));
  if (stored.WordAt(kOwnVersion) == kVersion && stored.WordAt(kInfoSize) == info_size &&
      stored.WordAt(kChecksum) == ChecksumOf(stored.bytes_)) {
    return stored;
  }
  std::optional<std::string> made = Make(file, info_size);
  if (!made) return std::nullopt;
  host.StoreIndex(file.build_id(), *made);
  return UnitDirectory(*std::move(made));
}

uint32_t UnitDirectory::WordAt(size_t index) const {
  ByteCursor cursor(bytes_);
  cursor.Take(index * sizeof(uint32_t));
  return cursor.Read<uint32_t>();
}

UnitDirectory::Entry UnitDirectory::EntryAt(size_t index) const {
  const uint32_t begin = WordAt(kFirstPosition + index);
  ByteCursor all(bytes_);
  all.Take(begin);
  ByteCursor entry(all.Take(WordAt(kFirstPosition + index + 1) - begin));
  const std::string_view name = entry.TakeCString();
  return {name, entry.rest()};
}

std::vector<uint32_t> UnitDirectory::WithFunction(std::string_view name) const {
  std::vector<uint32_t> units;
  for (size_t begin = 0, end = WordAt(kFunctions); begin < end;) {
    const size_t middle = begin + (end - begin) / 2;
    const Entry entry = EntryAt(middle);
    if (entry.name == name) AddUnits(entry.units, units);
    if (entry.name <= name) begin = middle + 1;
    if (entry.name >= name) end = middle;
  }
  return units;
}

std::vector<uint32_t> UnitDirectory::Select(
    size_t begin, size_t end, const std::function<bool(std::string_view)>& wanted) const {
  std::vector<uint32_t> units;
  for (size_t i = begin; i < end; ++i) {
    if (const Entry entry = EntryAt(i); wanted(entry.name)) AddUnits(entry.units, units);
  }
  return units;
}

std::vector<uint32_t> UnitDirectory::WithFunctions(
    const std::function<bool(std::string_view)>& wanted) const {
  return Select(0, WordAt(kFunctions), wanted);
}

std::vector<uint32_t> UnitDirectory::Named(
    const std::function<bool(std::string_view)>& wanted) const {
  return Select(WordAt(kFunctions), WordAt(kEntries), wanted);
}

}  // namespace tracerd::symbols

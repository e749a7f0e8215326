#include <zlib.h>

#include <algorithm>
#include <map>
#include <vector>

#include "client/tracectl/exports/message.h"
#include "client/tracectl/profiles/formats.h"

namespace tracerd::tracectl {
namespace {

// Field numbers of perftools.profiles.
namespace top {
constexpr uint32_t kSampleType = 1, kSample = 2, kMapping = 3, kLocation = 4, kFunction = 5,
                   kString = 6, kTime = 9, kDuration = 10, kPeriodType = 11, kPeriod = 12,
                   kComment = 13, kDefaultType = 14;
}  // namespace top
namespace value_type {
constexpr uint32_t kType = 1, kUnit = 2;
}  // namespace value_type
namespace sample {
constexpr uint32_t kLocations = 1, kValues = 2, kLabel = 3, kLabelKey = 1, kLabelText = 2;
}  // namespace sample
namespace mapping {
constexpr uint32_t kId = 1, kFile = 5, kBuildId = 6, kHasFunctions = 7, kHasInlineFrames = 10;
}  // namespace mapping
namespace location {
constexpr uint32_t kId = 1, kMapping = 2, kLine = 4, kLineFunction = 1, kLineNumber = 2;
}  // namespace location
namespace function {
constexpr uint32_t kId = 1, kName = 2, kFile = 4;
}  // namespace function

class PprofWriter {
 public:
  explicit PprofWriter(const profile::Profile& profile) : profile_(profile) { StringId(""); }

  std::string Write(bool complete) {
    // Each series has a column of counts, and a sampled one has a second of what they stand for.
    std::map<uint32_t, size_t> columns;
    size_t width = 0;
    const std::vector<uint32_t> shown = profile_.ShownSeries();
    for (const uint32_t index : shown) {
      columns[index] = width;
      width += AddTypes(profile_.series()[index], index == shown[0], shown.size() == 1);
    }
    if (shown.empty()) out_.Add(top::kSampleType, ValueType("samples", "count"));
    for (const profile::Sample& each : profile_.samples()) {
      const auto column = columns.find(each.series);
      if (column == columns.end()) continue;
      std::vector<uint64_t> values(width);
      values[column->second] = each.amount.count;
      if (profile_.series()[each.series].sampled) values[column->second + 1] = each.amount.weight;
      AddSample(each, values);
    }
    if (!shown.empty()) {
      out_.Number(top::kTime, profile_.from().time_since_epoch().count());
      out_.Number(top::kDuration, (profile_.to() - profile_.from()).count());
    }
    if (!complete) out_.Number(top::kComment, StringId("incomplete: some events are missing"));
    return out_.Merge(strings_.bytes()).bytes();
  }

 private:
  uint64_t StringId(std::string_view text) {
    const auto [entry, is_new] = string_ids_.try_emplace(std::string(text), string_ids_.size());
    if (is_new) strings_.Text(top::kString, text);
    return entry->second;
  }

  ProtoMessage ValueType(std::string_view type, std::string_view unit) {
    return ProtoMessage()
        .Number(value_type::kType, StringId(type))
        .Number(value_type::kUnit, StringId(unit));
  }

  // Gives their number.
  size_t AddTypes(const profile::Series& series, bool first, bool alone) {
    const std::string name = series.Name();
    const ProtoMessage weight = ValueType(name, series.weighs_time ? "nanoseconds" : "count");
    if (series.sampled) {
      out_.Add(top::kSampleType, ValueType(alone ? "samples" : name + "_samples", "count"));
    }
    out_.Add(top::kSampleType, weight);
    if (first) {
      out_.Number(top::kDefaultType, StringId(name)).Add(top::kPeriodType, weight);
      out_.Number(top::kPeriod, series.total.weight / std::max<uint64_t>(series.total.count, 1));
    }
    return series.sampled ? 2 : 1;
  }

  uint64_t MappingId(const client::Frame& frame) {
    const uint64_t file = StringId(frame.module), build = StringId(frame.build_id);
    const auto [entry, is_new] = mappings_.try_emplace({file, build}, mappings_.size() + 1);
    if (!is_new) return entry->second;
    ProtoMessage described;
    described.Number(mapping::kId, entry->second)
        .Number(mapping::kFile, file)
        .Number(mapping::kBuildId, build);
    // It has all the names that there are, so pprof need not look for the file.
    for (uint32_t has = mapping::kHasFunctions; has <= mapping::kHasInlineFrames; ++has) {
      described.Number(has, 1);
    }
    out_.Add(top::kMapping, described);
    return entry->second;
  }

  uint64_t FunctionId(const client::Frame& frame) {
    const uint64_t name = StringId(frame.function), file = StringId(frame.file);
    const auto [entry, is_new] = functions_.try_emplace({name, file}, functions_.size() + 1);
    if (is_new) {
      out_.Add(top::kFunction, ProtoMessage()
                                   .Number(function::kId, entry->second)
                                   .Number(function::kName, name)
                                   .Number(function::kFile, file));
    }
    return entry->second;
  }

  // Of inlined frames and the one that holds them, the innermost first.
  uint64_t LocationId(const std::vector<uint32_t>& frames) {
    const auto [entry, is_new] = locations_.try_emplace(frames, locations_.size() + 1);
    if (!is_new) return entry->second;
    ProtoMessage described;
    described.Number(location::kId, entry->second)
        .Number(location::kMapping, MappingId(profile_.frames()[frames[0]]));
    for (const uint32_t id : frames) {
      const client::Frame& frame = profile_.frames()[id];
      described.Add(location::kLine, ProtoMessage()
                                         .Number(location::kLineFunction, FunctionId(frame))
                                         .Number(location::kLineNumber, frame.line));
    }
    out_.Add(top::kLocation, described);
    return entry->second;
  }

  void AddSample(const profile::Sample& each, const std::vector<uint64_t>& values) {
    std::vector<uint32_t> frames, together;
    profile_.FramesOf(each, frames);
    std::vector<uint64_t> locations;
    for (size_t i = frames.size(); i > 0; --i) {
      together.push_back(frames[i - 1]);
      if (i > 1 && profile_.frames()[frames[i - 1]].inlined) continue;
      locations.push_back(LocationId(together));
      together.clear();
    }
    ProtoMessage described;
    described.Packed(sample::kLocations, locations).Packed(sample::kValues, values);
    const auto label = [&](std::string_view key, std::string_view text) {
      described.Add(sample::kLabel, ProtoMessage()
                                        .Number(sample::kLabelKey, StringId(key))
                                        .Number(sample::kLabelText, StringId(text)));
    };
    const profile::Thread& thread = profile_.threads()[each.thread];
    label("comm", thread.comm);
    label("pid", std::to_string(thread.pid));
    label("tid", std::to_string(thread.tid));
    out_.Add(top::kSample, described);
  }

  const profile::Profile& profile_;
  ProtoMessage out_;
  ProtoMessage strings_;
  std::map<std::string, uint64_t> string_ids_;
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> mappings_;
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> functions_;
  std::map<std::vector<uint32_t>, uint64_t> locations_;
};

absl::StatusOr<std::string> Gzip(std::string plain) {
  constexpr int kWithGzipHeader = 16;
  constexpr int kMemoryLevel = 8;
  constexpr size_t kLargestMessage = INT32_MAX;
  if (plain.size() > kLargestMessage) {
    return LimitExceeded("the profile passes pprof's limit of 2 GiB\n  select fewer events");
  }
  z_stream stream{};
  int result = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + kWithGzipHeader,
                            kMemoryLevel, Z_DEFAULT_STRATEGY);
  std::string packed;
  if (result == Z_OK) {
    packed.resize(deflateBound(&stream, plain.size()));
    stream.next_in = reinterpret_cast<Bytef*>(plain.data());
    stream.avail_in = plain.size();
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = packed.size();
    result = deflate(&stream, Z_FINISH);
    packed.resize(stream.total_out);
    deflateEnd(&stream);
  }
  if (result == Z_STREAM_END) return packed;
  return absl::InternalError(std::string("cannot compress the profile: ") + zError(result));
}

}  // namespace

absl::StatusOr<std::string> PprofFile(const profile::Profile& profile, bool complete) {
  return Gzip(PprofWriter(profile).Write(complete));
}

}  // namespace tracerd::tracectl

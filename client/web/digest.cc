#include "client/web/digest.h"

#include <algorithm>
#include <functional>
#include <ratio>
#include <variant>

#include "client/tracectl/output/json.h"
#include "client/tracectl/output/stream_records.h"
#include "client/web/flame_record.h"

namespace tracerd::web {
namespace {

using std::chrono::seconds;
using tracectl::JsonObject;

constexpr size_t kMostNamedProbes = 64;  // in one tick
constexpr size_t kMostFields = 64;       // and as many more that are durations
constexpr size_t kProfileLimit = size_t{1} << 16;

// A heartbeat comes each second. Of a longer silence nothing is known, so it gets no ticks.
constexpr seconds kLongestSilence{3};
// An event that is later than this shows that the clock was set back.
constexpr seconds kLatest{10};

std::string_view DisplayName(client::Display display) {
  if (display == client::Display::kDuration) return "duration";
  if (display == client::Display::kHex || display == client::Display::kFlags) return "hex";
  return display == client::Display::kCharacter ? "character" : "";
}

JsonObject SchemaRecord(const client::Schema& schema) {
  const auto describe = [](const client::Field& field) {
    return JsonObject()
        .Add("name", field.name)
        .Add("kind", Name(field.type.kind))
        .AddIfSet("display", DisplayName(field.type.display));
  };
  return JsonObject("schema")
      .Add("probe", schema.probe)
      .Add("fields", tracectl::Map(schema.fields, describe));
}

}  // namespace

bool Allowance::HasRoom(client::Time now) {
  using Quarters = std::chrono::duration<int64_t, std::ratio<1, 4>>;
  const int64_t quarter = std::chrono::floor<Quarters>(now.time_since_epoch()).count();
  if (quarter > quarter_ || Quarters(quarter_ - quarter) > kLatest) {
    left_ = std::min(burst_, left_ + each_quarter_ * std::max<int64_t>(1, quarter - quarter_));
    quarter_ = quarter;
  }
  return left_ > 0;
}

Digest::Digest()
    : formatter_(tracectl::MakeJsonFormatter(
          /*quote_int64=*/true, [this](const client::Event& event) { return Admit(event); })) {}

void Digest::Add(const client::Message& message, std::string& lines) {
  out_.Clear();
  std::visit([this](const auto& each) { this->Take(each); }, message);
  lines += out_.view();
}

void Digest::Take(const client::Batch& batch) {
  batch_sources_.clear();
  for (const client::Schema* schema : batch.schemas()) batch_sources_.push_back(&SourceOf(*schema));
  formatter_->Append(batch, out_);
  if (batch.stacks().empty()) return;
  if (!profile_) profile_.emplace(kProfileLimit);
  profile_->Add(batch);
}

void Digest::Take(const client::Lost& lost) {
  // Steady loss leaves no room for heartbeats.
  Advance(lost.time);
  lost_ += lost.count;
  WriteSkipped();
  out_.Append(tracectl::Record(lost).Line());
}

void Digest::Take(const client::Gap& gap) { out_.Append(tracectl::Record(gap).Line()); }

void Digest::Take(const client::Notice& notice) { out_.Append(tracectl::Record(notice).Line()); }

void Digest::Take(const client::Summary& summary) {
  WriteTick();
  out_.Append(tracectl::Record(summary).Line());
}

const Digest::Source& Digest::SourceOf(const client::Schema& schema) {
  const auto [entry, is_new] = sources_.try_emplace(schema.id);
  Source& source = entry->second;
  if (!is_new) return source;
  out_.Append(SchemaRecord(schema).Line());
  source.probe = &probes_[schema.probe];
  for (size_t i = 0; i < schema.fields.size(); ++i) {
    const client::Field& field = schema.fields[i];
    if (!IsQuantity(field.type)) continue;
    const std::pair key(schema.probe, field.name);
    const size_t most = kMostFields * (field.type.display == client::Display::kDuration ? 2 : 1);
    if (figures_.size() < most || figures_.contains(key)) {
      source.numbers.emplace_back(i, &figures_[key]);
    } else {
      ++fields_omitted_;
    }
  }
  return source;
}

bool Digest::Admit(const client::Event& event) {
  Advance(event.time());
  const Source& source = *batch_sources_[event.schema_index()];
  ++source.probe->count;
  for (const auto& [index, figures] : source.numbers) figures->Add(event.field(index));
  if (!source.probe->allowance.HasRoom(event.time()) || !allowance_.HasRoom(event.time())) {
    ++skipped_;
    return false;
  }
  source.probe->allowance.Take();
  allowance_.Take();
  WriteSkipped();
  return true;
}

void Digest::Advance(client::Time now) {
  if (second_ && now < *second_ + seconds(1) && now > *second_ - kLatest) return;
  const client::Time next = std::chrono::floor<seconds>(now);
  WriteTick();
  if (second_ && next - *second_ <= kLongestSilence) {
    for (*second_ += seconds(1); *second_ < next; *second_ += seconds(1)) WriteTick();
  }
  second_ = next;
}

void Digest::WriteSkipped() {
  if (skipped_ == 0) return;
  out_.Append(JsonObject("skipped").Add("count", std::exchange(skipped_, 0)).Line());
}

void Digest::WriteTick() {
  if (!second_) return;
  WriteSkipped();
  uint64_t events = 0;
  std::vector<std::pair<uint64_t, std::string_view>> busiest;
  for (auto& [name, probe] : probes_) {
    events += probe.count;
    if (probe.count != 0) busiest.emplace_back(std::exchange(probe.count, 0), name);
  }
  std::sort(busiest.begin(), busiest.end(), std::greater());
  busiest.resize(std::min(busiest.size(), kMostNamedProbes));
  const auto describe = [](const auto& probe) {
    return JsonObject().Add("probe", probe.second).Add("count", probe.first);
  };

  std::vector<JsonObject> values;
  for (auto& [key, figures] : figures_) {
    if (figures.empty()) continue;
    values.push_back(JsonObject().Add("probe", key.first).Add("field", key.second));
    std::exchange(figures, {}).Describe(values.back());
  }

  JsonObject tick("tick");
  tick.Add("from", *second_)
      .Add("events", events)
      .Add("lost", std::exchange(lost_, 0))
      .Add("probes", tracectl::Map(busiest, describe))
      .Add("values", values)
      .AddIfSet("fields_omitted", fields_omitted_);
  if (profile_) tick.Add("flame", FlameJson(*profile_));
  profile_.reset();
  out_.Append(tick.Line());
}

}  // namespace tracerd::web

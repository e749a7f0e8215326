#include "lib/tracefs/probe_decoder.h"

#include <algorithm>
#include <map>
#include <optional>

#include "lib/base/bytes.h"
#include "lib/base/text.h"
#include "lib/event/schema.h"
#include "lib/plan/evaluator.h"
#include "lib/plan/validate.h"
#include "lib/tracefs/fetch_arguments.h"
#include "lib/tracefs/probe_texts.h"

namespace tracerd::tracefs {
namespace {

using DirectFields = std::map<std::string, FormatField, std::less<>>;

struct SiteDecoder {
  uint32_t probe = 0;
  size_t leaves = 0;
  plan::Evaluator evaluator;
  std::vector<TextSlot> slots;
  std::optional<std::pair<uint32_t, uint32_t>> key_nodes;
};

absl::Status Mismatch(std::string_view what) {
  return Error(absl::StatusCode::kInternal, "BAD_FORMAT",
               "the kernel's format of a probe differs from its definition at " + Quoted(what));
}

absl::StatusOr<const FormatField*> FieldOf(const Format& format, std::string_view name,
                                           uint32_t size) {
  const FormatField* field = format.Find(name);
  if (field == nullptr || field->size != size || field->offset > UINT16_MAX) return Mismatch(name);
  return field;
}

// Where each capture of one site lies in a record.
struct Positions {
  std::vector<uint32_t> of_captures;
  std::vector<const FormatField*> fields;  // of the words, by capture
  std::vector<TextSlot> slots;
};

absl::StatusOr<Positions> Locate(const internal::FetchPlan& plan, const Format& format) {
  ASSIGN_OR_RETURN(const FetchArguments arguments, ToFetchArguments(plan));
  Positions positions;
  positions.of_captures.resize(plan.captures_size());
  positions.fields.resize(plan.captures_size());
  for (const FetchArgument& word : arguments.words) {
    ASSIGN_OR_RETURN(positions.fields[word.capture], FieldOf(format, word.name, word.size));
    positions.of_captures[word.capture] = positions.fields[word.capture]->offset;
  }
  int capture = -1;
  uint32_t end = 0;
  for (const FetchArgument& part : arguments.blocks) {
    ASSIGN_OR_RETURN(const FormatField* field, FieldOf(format, part.name, part.size));
    if (part.capture != capture) positions.of_captures[part.capture] = end = field->offset;
    if (field->offset != end) return Mismatch(part.name);
    capture = part.capture;
    end += part.size;
  }
  for (const FetchArgument& text : arguments.texts) {
    ASSIGN_OR_RETURN(const FormatField* field, FieldOf(format, text.name, text.size));
    if (text.capture >= 0) positions.of_captures[text.capture] = positions.slots.size();
    positions.slots.push_back(
        {field->offset,
         text.capture >= 0 && plan.captures(text.capture).shape() == internal::SHAPE_WITNESS});
  }
  return positions;
}

DirectFields DirectFieldsOf(const internal::FetchPlan& plan, std::span<const event::Leaf> leaves,
                            const Positions& positions) {
  DirectFields fields;
  for (int i = 0; i < plan.leaves_size(); ++i) {
    const v1::Type& type = *leaves[i].type;
    const internal::Node* read = plan::PlainRead(plan, i, type);
    if (read == nullptr || type.kind() == v1::KIND_FLOAT || type.kind() == v1::KIND_BOOL) continue;
    const FormatField* field = positions.fields[read->capture()];
    if (field != nullptr && field->size == type.size() &&
        field->is_signed == event::IsSigned(type.kind())) {
      fields[leaves[i].path] = *field;
    }
  }
  return fields;
}

}  // namespace

struct ProbeDecoder::State {
  absl::Status AddSite(const SiteDefinition& site, const internal::ResolvedProbe& probe,
                       const Format& format, bool kernel);

  size_t fixed_size = 0;
  uint32_t tag_offset = 0;
  std::vector<SiteDecoder> sites;
  DirectFields direct;
  std::vector<event::Cell> cells;
  std::vector<plan::Text> texts;
  ProbeHit hit;
};

absl::Status ProbeDecoder::State::AddSite(const SiteDefinition& site,
                                          const internal::ResolvedProbe& probe,
                                          const Format& format, bool kernel) {
  RETURN_IF_ERROR(event::ValidateFields(probe.info().fields()));
  const std::vector<event::Leaf> leaves = event::Flatten(probe.info().fields());
  const internal::FetchPlan& plan = probe.sites(static_cast<int>(site.site)).plan();
  RETURN_IF_ERROR(plan::Validate(plan, leaves, kernel));
  ASSIGN_OR_RETURN(Positions positions, Locate(plan, format));

  const DirectFields own = DirectFieldsOf(plan, leaves, positions);
  if (sites.empty()) direct = own;
  std::erase_if(direct, [&](const auto& entry) {
    const auto found = own.find(entry.first);
    return found == own.end() || found->second.name != entry.second.name;
  });

  cells.resize(std::max(cells.size(), leaves.size()));
  texts.resize(std::max(texts.size(), positions.slots.size()));
  sites.push_back({site.probe, leaves.size(),
                   plan::Evaluator(plan, leaves, positions.of_captures, kernel),
                   std::move(positions.slots)});
  if (plan.has_key()) sites.back().key_nodes = {plan.key().stack(), plan.key().frame()};
  return absl::OkStatus();
}

absl::StatusOr<ProbeDecoder> ProbeDecoder::Create(
    const EventLayout& layout, std::span<const internal::ResolvedProbe* const> probes,
    const Format& format) {
  auto state = std::make_unique<State>();
  ASSIGN_OR_RETURN(const FormatField* tag, FieldOf(format, kSiteTag, sizeof(uint32_t)));
  state->tag_offset = tag->offset;
  for (const FormatField& field : format.fields) {
    state->fixed_size = std::max(state->fixed_size, size_t{field.offset} + field.size);
  }
  for (const SiteDefinition& site : layout.sites) {
    if (site.probe >= probes.size() ||
        site.site >= static_cast<size_t>(probes[site.probe]->sites_size())) {
      return Mismatch(kSiteTag);
    }
    RETURN_IF_ERROR(state->AddSite(site, *probes[site.probe], format, layout.kernel));
  }
  return ProbeDecoder(std::move(state));
}

ProbeDecoder::ProbeDecoder(std::unique_ptr<State> state) : state_(std::move(state)) {}
ProbeDecoder::ProbeDecoder(ProbeDecoder&&) noexcept = default;
ProbeDecoder& ProbeDecoder::operator=(ProbeDecoder&&) noexcept = default;
ProbeDecoder::~ProbeDecoder() = default;

ProbeHit* ProbeDecoder::Decode(std::string_view record) {
  State& state = *state_;
  if (record.size() < state.fixed_size) return nullptr;
  const auto tag = Load<uint32_t>(record.data() + state.tag_offset);
  if (tag >= state.sites.size()) return nullptr;
  SiteDecoder& site = state.sites[tag];
  if (!site.slots.empty()) {
    ReadTexts(record, site.slots, std::span(state.texts).first(site.slots.size() - 1));
  }
  state.hit = {site.probe, std::span(state.cells).first(site.leaves)};
  site.evaluator.Run(record.data(), state.texts, state.hit.cells);
  if (site.key_nodes) {
    state.hit.key = {site.evaluator.ValueOf(site.key_nodes->first),
                     site.evaluator.ValueOf(site.key_nodes->second)};
  }
  return &state.hit;
}

const FormatField* ProbeDecoder::DirectField(std::string_view path) const {
  const auto found = state_->direct.find(path);
  return found == state_->direct.end() ? nullptr : &found->second;
}

}  // namespace tracerd::tracefs

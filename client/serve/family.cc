#include "client/serve/family.h"

#include <algorithm>
#include <utility>

namespace tracerd::serve {

Family* Families::Claim(const std::string& name, FamilyType type, std::string_view help,
                        const std::string& meaning) {
  if (const auto found = families_.find(name); found != families_.end()) {
    Family& family = found->second;
    return family.type == type && family.meaning == meaning ? &family : nullptr;
  }
  std::vector<std::string> series = {name};
  if (type == FamilyType::kSummary || type == FamilyType::kHistogram) {
    series.insert(series.end(), {name + "_sum", name + "_count", name + "_bucket"});
  } else if (type == FamilyType::kCounter) {
    // OTLP names it without the suffix.
    series.push_back(name.substr(0, name.rfind("_total")));
  }
  const auto is_taken = [this](const std::string& each) { return series_names_.contains(each); };
  if (std::ranges::any_of(series, is_taken)) return nullptr;
  series_names_.insert(series.begin(), series.end());
  return &(families_[name] = {type, std::string(help), meaning});
}

void Families::Add(const std::string& name, std::string_view help, Sample sample) {
  Family& family = families_[name];
  family.type = name.ends_with("_total") ? FamilyType::kCounter : FamilyType::kGauge;
  family.help = help;
  family.samples.push_back(std::move(sample));
}

}  // namespace tracerd::serve
